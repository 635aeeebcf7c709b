// report.html: the page's sources, and as much of report.json as fits.
#include <set>
#include <sstream>

#include <boost/algorithm/string/replace.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "report/forms.hpp"
#include "report/json_values.hpp"
#include "workloads/table.hpp"

namespace lockstep::report {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_text = 4000;
// For a part's name and punctuation, and for the counts of what is left out.
constexpr std::size_t overhead = 32;

// Without "<" there is no "</script>" and no "<!--".
std::string embedded(const Json& json) {
  return boost::replace_all_copy(json.dump(-1, ' ', false, Json::error_handler_t::replace), "<", "\\u003c");
}

void shorten_texts(Json& json) {
  if (json.is_structured()) {
    for (Json& part : json) shorten_texts(part);
  } else if (json.is_string() && json.get_ref<std::string&>().size() > longest_text) {
    json.get_ref<std::string&>().replace(longest_text, std::string::npos, "...");
  }
}

Json parsed(const std::string& text) {
  try {
    Json json = parse_document(text);
    shorten_texts(json);
    return json;
  } catch (const std::runtime_error& cause) {
    throw InputError(std::string("not a lockstep report: ") + cause.what());
  }
}

// Something bulky that a run can be shown without.
struct Part {
  std::pair<int, std::size_t> rank;  // the lowest is kept first: how telling it is, then which witness
  std::size_t run = 0;
  Json::json_pointer path;  // within the run
  Json value;
};

int rank_of_run(const Json& run) {
  const auto verdict = run.at("verdict").get<std::string>();
  if (verdict == "fail") return 0;
  return verdict == "inconclusive" ? 1 : 2;
}

int rank_of_witness(const Json& check, const Json& witness) {
  if (witness.contains("tolerated_by")) return 3;
  if (check.value("fails", false)) return 0;
  return check.value("required", false) && check.at("violations") > check.at("tolerated") ? 1 : 3;
}

std::vector<Json::json_pointer> witness_paths(const std::string& name, const Json& check) {
  const Json::json_pointer base = Json::json_pointer("/checks") / name;
  if (!check.contains("witness")) return {};
  std::vector paths{base / "witness"};
  const std::size_t others = check.contains("other_witnesses") ? check["other_witnesses"].size() : 0;
  for (std::size_t index = 0; index < others; ++index) paths.push_back(base / "other_witnesses" / index);
  return paths;
}

void take(Json& run, Part part, std::vector<Part>& parts) {
  if (!run.contains(part.path)) return;
  part.value = std::exchange(run[part.path], nullptr);
  parts.push_back(std::move(part));
}

// Leaves null in place of each part.
std::vector<Part> take_parts(Json& runs) {
  std::vector<Part> parts;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    Json& run = runs.at(index);
    take(run, {{rank_of_run(run) == 0 ? 2 : 4, 0}, index, Json::json_pointer("/timeline")}, parts);
    for (const auto& [name, check] : run.at("checks").items()) {
      const std::vector<Json::json_pointer> paths = witness_paths(name, check);
      for (std::size_t place = 0; place < paths.size(); ++place) {
        const int rank = rank_of_witness(check, run.at(paths[place]));
        for (const char* part : {"story", "picture"})
          take(run, {{rank, place}, index, paths[place] / part}, parts);
      }
    }
  }
  return parts;
}

// Takes its size from `room`, if that leaves `spare`.
bool admit(const Json& json, std::size_t& room, std::size_t spare = 0) {
  const std::size_t size = embedded(json).size() + overhead;
  if (size + spare > room) return false;
  room -= size;
  return true;
}

// Failures first. Those that stay keep their order.
Json runs_that_fit(Json runs, std::size_t& room, std::size_t spare) {
  std::vector<bool> stays(runs.size());
  for (const int rank : {0, 1, 2}) {
    for (std::size_t index = 0; index < runs.size(); ++index) {
      if (rank_of_run(runs[index]) == rank) stays[index] = admit(runs[index], room, spare);
    }
  }
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (!stays[index]) runs[index] = nullptr;
  }
  return runs;
}

void restore_parts(std::vector<Part> parts, Json& runs, std::size_t& room, Json& left_out) {
  std::ranges::stable_sort(parts, {}, &Part::rank);
  for (Part& part : parts) {
    Json& run = runs[part.run];
    if (run.is_null()) continue;
    if (admit(part.value, room)) {
      run[part.path] = std::move(part.value);
    } else {
      left_out[part.path.back()] = left_out.value(part.path.back(), 0) + 1;
    }
  }
}

Json packed(Json report, std::size_t room) {
  Json runs = std::move(report.at("runs").get_ref<Json::array_t&>());
  Json data = {{"verdict", report.at("verdict").get<std::string>()},
               {"verdicts", Json::object()},
               {"left_out", Json::object()},
               {"runs", Json::array()}};
  if (report.contains("shard"))
    data["shard"] = {{"index", report["shard"].at("index")}, {"count", report["shard"].at("count")}};
  if (report.contains("comparison")) {
    data["comparison"] = std::move(report["comparison"]);
    data["kept"] = Json::array();
  }
  for (const CheckKind* kind : all_checks()) data["promises"][std::string(kind->name)] = kind->summary;
  for (const Json& run : runs) {
    const auto verdict = run.at("verdict").get<std::string>();
    data["verdicts"][verdict] = data["verdicts"].value(verdict, 0) + 1;
  }

  std::size_t left = room - 4 * overhead;
  if (!admit(data, left)) throw InputError("not a lockstep report: its verdicts are too long");
  std::vector<Part> parts = take_parts(runs);
  // However many runs there are, the first failures keep room for their stories.
  runs = runs_that_fit(std::move(runs), left, room / 8);
  restore_parts(std::move(parts), runs, left, data["left_out"]);
  for (std::size_t index = 0; index < runs.size(); ++index) {
    Json& run = runs[index];
    if (run.is_null()) {
      data["left_out"]["run"] = data["left_out"].value("run", 0) + 1;
    } else {
      data["runs"].push_back(std::move(run));
      if (data.contains("kept")) data["kept"].push_back(index);
    }
  }
  return data;
}

// A page in one file cannot import, so the modules are joined into one.
std::string joined_modules(const fs::path& folder) {
  std::set<fs::path> files;
  for (const auto& entry : fs::directory_iterator(built_in_root() / folder)) {
    if (entry.path().extension() == ".js") files.insert(folder / entry.path().filename());
  }
  std::string script;
  for (const fs::path& file : files) {
    std::istringstream lines(read_built_in(file));
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("import ")) script += line + "\n";
    }
  }
  return script;
}

// A build that found no Chart.js shows the same figures as tables.
std::string chart_library() {
  if (!fs::exists(built_in_root() / "chart.js")) return "";
  return boost::replace_all_copy(read_built_in("chart.js"), "</script", "<\\/script");
}

}  // namespace

std::string page_data(const std::string& report_json, std::size_t room) {
  try {
    return embedded(packed(parsed(report_json), room));
  } catch (const Json::exception& error) {
    throw InputError("not a lockstep report: " + printable(error.what()));
  }
}

std::string report_html(const std::string& report_json) {
  std::string page = read_built_in("reports/page.html");
  boost::replace_first(page, "/*{style}*/",
                       read_built_in("reports/page.css") + read_built_in("reports/picture.css"));
  boost::replace_first(page, "/*{script}*/", joined_modules("reports/js"));
  boost::replace_first(page, "/*{chart}*/", chart_library());
  // The data goes in last, so that nothing in it is taken for a slot.
  boost::replace_first(page, "/*{data}*/", page_data(report_json, largest_page - page.size()));
  return page;
}

}  // namespace lockstep::report
