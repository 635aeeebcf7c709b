#include "mutate.hpp"

#include <regex>

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/typed.hpp"

namespace lockstep::bench {
namespace {

// The same line with a slip.
struct Edit {
  std::string change;
  std::string line;
};

// One edit for each match of the pattern.
void replace_each(const std::string& line, const char* pattern, const char* replacement,
                  std::vector<Edit>& edits) {
  const std::regex regex(pattern);
  for (auto match = std::sregex_iterator(line.begin(), line.end(), regex); match != std::sregex_iterator();
       ++match) {
    const std::string instead = match->format(replacement);
    edits.push_back(
        {fmt::format("`{}` to `{}`", trimmed(match->str()), trimmed(instead)),
         line.substr(0, static_cast<std::size_t>(match->position())) + instead + match->suffix().str()});
  }
}

void flip_comparisons(const std::string& line, std::vector<Edit>& edits) {
  const std::vector<std::pair<const char*, const char*>> opposites = {
      {" == ", " ~= "}, {" ~= ", " == "}, {" < ", " >= "}, {" <= ", " > "}, {" > ", " <= "}, {" >= ", " < "}};
  for (const auto& [comparison, opposite] : opposites) replace_each(line, comparison, opposite, edits);
}

void change_units(const std::string& line, std::vector<Edit>& edits) {
  replace_each(line, R"((['"])P(X|EXPIRE|TTL)['"])", "$1$2$1", edits);
  for (const char* scaled : {"($& * 1000)", "($& // 1000)"})
    replace_each(line, R"(\w+\.(ttl|wait|window)_ms)", scaled, edits);
  replace_each(line, R"( [*/] 1000(000)?\b)", "", edits);
}

// A statement that stands on a line of its own, and declares nothing.
void drop_statement(const std::string& line, std::vector<Edit>& edits) {
  static const std::regex statement(
      R"(^ +((if|for|while) .* end|[\w.:]+\(.*\)|[\w.\[\]]+ = [^{]*[^,{])(\]\])?$)");
  std::smatch match;
  if (!std::regex_match(line, match, statement) || line.find("function(") != std::string::npos) return;
  const bool ends_script = line.ends_with("]]");
  edits.push_back({fmt::format("without `{}`", trimmed(line.substr(0, line.size() - (ends_script ? 2 : 0)))),
                   ends_script ? "]]" : ""});
}

// From an opening bracket: where it, each comma of its own and its closing bracket stand.
std::vector<std::size_t> separators(const std::string& line, std::size_t opening) {
  std::vector<std::size_t> places = {opening};
  int depth = 0;
  for (std::size_t at = opening; at < line.size(); ++at) {
    if (contains(std::string_view("([{"), line[at])) ++depth;
    if (line[at] == ',' && depth == 1) places.push_back(at);
    if (!contains(std::string_view(")]}"), line[at]) || --depth > 0) continue;
    places.push_back(at);
    return places;
  }
  return {};
}

// Neighbours among a command's arguments, or in a list of keys or arguments for a script.
void swap_arguments(const std::string& line, std::vector<Edit>& edits) {
  static const std::regex opening(R"([.:]call\(|[,=] \{(?! \w+ =))");
  for (auto match = std::sregex_iterator(line.begin(), line.end(), opening); match != std::sregex_iterator();
       ++match) {
    const auto bracket = static_cast<std::size_t>(match->position() + match->length() - 1);
    const std::vector<std::size_t> places = separators(line, bracket);
    const auto item = [&](std::size_t index) {
      return std::string(trimmed(line.substr(places[index] + 1, places[index + 1] - places[index] - 1)));
    };
    // A command keeps its name.
    for (std::size_t first = line[bracket] == '(' ? 1 : 0; first + 2 < places.size(); ++first) {
      edits.push_back({fmt::format("`{}` and `{}` swapped", item(first), item(first + 1)),
                       fmt::format("{} {}, {}{}", line.substr(0, places[first] + 1), item(first + 1),
                                   item(first), line.substr(places[first + 2]))});
    }
  }
}

}  // namespace

std::vector<Mutant> mutants_of(const std::string& recipe) {
  std::vector<Mutant> mutants;
  int number = 0;
  for (std::size_t start = 0, end = 0; (end = recipe.find('\n', start)) != std::string::npos;
       start = end + 1) {
    const std::string line = recipe.substr(start, end - start);
    ++number;
    if (trimmed(line).starts_with("--") || trimmed(line).starts_with("summary")) continue;
    std::vector<Edit> edits;
    flip_comparisons(line, edits);
    drop_statement(line, edits);
    replace_each(line, R"(tonumber\()", "(", edits);
    swap_arguments(line, edits);
    change_units(line, edits);
    for (const auto& [change, edited] : edits)
      mutants.push_back({number, change, recipe.substr(0, start) + edited + recipe.substr(end)});
  }
  return mutants;
}

}  // namespace lockstep::bench
