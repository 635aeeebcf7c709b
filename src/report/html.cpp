#include "report/html.hpp"

#include <set>
#include <sstream>

#include <boost/algorithm/string/replace.hpp>

#include "base/errors.hpp"
#include "os/files.hpp"
#include "report/page_data.hpp"

namespace lockstep::report {
namespace {

namespace fs = std::filesystem;

std::string source(const fs::path& file) {
  try {
    return read_text_file(file);
  } catch (const InputError& error) {
    throw EnvironmentError(std::string(error.what()) + "; build or install lockstep again");
  }
}

// A page in one file cannot import, so the modules are joined into one.
std::string joined_modules(const fs::path& folder) {
  std::set<fs::path> files;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".js") files.insert(entry.path());
  }
  std::string script;
  for (const fs::path& file : files) {
    std::istringstream lines(source(file));
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("import ")) script += line + "\n";
    }
  }
  return script;
}

// A build that found no Chart.js shows the same figures as tables.
std::string chart_library() {
  const fs::path file = built_in_root() / "chart.js";
  return fs::exists(file) ? boost::replace_all_copy(source(file), "</script", "<\\/script") : "";
}

}  // namespace

std::string report_html(const std::string& report_json, const fs::path& folder) {
  const fs::path sources = built_in_root() / "reports";
  std::string page = source(sources / "page.html");
  boost::replace_first(page, "/*{style}*/", source(sources / "page.css") + source(sources / "picture.css"));
  boost::replace_first(page, "/*{script}*/", joined_modules(sources / "js"));
  boost::replace_first(page, "/*{chart}*/", chart_library());
  // The data goes in last, so that nothing in it is taken for a slot.
  boost::replace_first(page, "/*{data}*/", page_data(report_json, folder, largest_page - page.size()));
  return page;
}

}  // namespace lockstep::report
