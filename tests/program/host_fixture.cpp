#include "program/host_fixture.hpp"

#include "base/text.hpp"

namespace lockstep::testing {

namespace fs = std::filesystem;

Host::Host(const std::string& settings, const Words& exports)
    : server_({.program = scratch_.script("exec redis-server \"$@\" --bind 127.0.0.1 --port " +
                                          std::to_string(port()) + " " + settings),
               .environment = exports}),
      admin_(server_.socket_path(), std::chrono::minutes(1)) {
  call({"CONFIG", "RESETSTAT"});
}

std::map<std::string, std::string> Host::contents() {
  std::map<std::string, std::string> contents;
  redis::Command scan = {"SCAN", "0", "COUNT", "1000"};
  do {
    const redis::Reply page = call(scan);
    scan[1] = page.elements.at(0).text;
    for (const redis::Reply& key : page.elements.at(1).elements)
      contents[key.text] = call({"DUMP", key.text}).text;
  } while (scan[1] != "0");
  return contents;
}

std::int64_t Host::times_sent(const std::string& command) {
  const std::string stats = call({"INFO", "commandstats"}).text;
  const std::string label = "cmdstat_" + command + ":calls=";
  const std::size_t place = stats.find(label);
  return place == std::string::npos ? 0 : std::stoll(stats.substr(place + label.size()));
}

Ran GuestTest::visit(const std::string& url, const std::string& scenario, Words flags) {
  fs::remove_all(folder() / "lockstep-out");
  flags.insert(flags.end(), {"--redis", url});
  return run(scenario, flags);
}

void GuestTest::expect_refusal(const Ran& ran, int status, const std::string& words) const {
  EXPECT_EQ(ran.status, status) << ran.out << ran.err;
  EXPECT_THAT(ran.err, ::testing::HasSubstr(words));
  EXPECT_FALSE(fs::exists(folder() / "lockstep-out")) << "the load had started: " << ran.err;
}

std::string GuestTest::everything_written(const Ran& ran) const {
  std::string text = ran.out + ran.err;
  if (!fs::exists(folder() / "lockstep-out")) return text;
  for (const fs::path& file : fs::recursive_directory_iterator(folder() / "lockstep-out")) {
    if (fs::is_directory(file)) continue;
    text += file.extension() == ".zst" ? shell("zstd -dc " + shell_word(file.string()))
                                       : read_text_file(file, SIZE_MAX);
  }
  return text;
}

std::string shell(const std::string& command) {
  FILE* pipe = popen(("{ " + command + "\n} 2>&1").c_str(), "r");
  if (pipe == nullptr) throw std::system_error(errno, std::generic_category(), command);
  std::string output;
  for (int letter = std::fgetc(pipe); letter != EOF; letter = std::fgetc(pipe))
    output += static_cast<char>(letter);
  if (pclose(pipe) != 0) throw std::runtime_error(command + " failed: " + output);
  return output;
}

}  // namespace lockstep::testing
