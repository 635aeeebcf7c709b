#include "program/host_fixture.hpp"

#include "base/text.hpp"
#include "redis/transport/slots.hpp"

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

Words Host::temporary_users() {
  Words users;
  for (const redis::Reply& user : call({"ACL", "USERS"}).elements) {
    if (user.text.starts_with("lockstep-run-")) users.push_back(user.text);
  }
  return users;
}

std::deque<Host> form_cluster(int primaries, int replicas) {
  std::deque<Host> hosts;
  for (int node = 0; node < primaries + replicas; ++node) {
    Host& host =
        hosts.emplace_back("--cluster-enabled yes --repl-diskless-sync no --repl-ping-replica-period 1");
    host.call({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(node + 1)});
    redis::Command slots = {"CLUSTER", "ADDSLOTS"};
    for (int slot = redis::slot_count * node / primaries; slot < redis::slot_count * (node + 1) / primaries;
         ++slot)
      slots.push_back(std::to_string(slot));
    if (node < primaries) host.call(slots);
    for (const Host& other : hosts) {
      if (&other != &host) host.call({"CLUSTER", "MEET", "127.0.0.1", std::to_string(other.port())});
    }
  }
  const redis::Command follow = {"CLUSTER", "REPLICATE", hosts.front().call({"CLUSTER", "MYID"}).text};
  for (auto replica = hosts.begin() + primaries; replica != hosts.end(); ++replica)
    EXPECT_TRUE(eventually([&] { return !replica->call(follow).is_error(); }));
  for (Host& host : hosts) {
    EXPECT_TRUE(eventually([&] {
      std::int64_t listed = 0;
      for (const redis::Reply& range : host.call({"CLUSTER", "SLOTS"}).elements)
        listed += std::ssize(range.elements) - 2;
      return listed == primaries + replicas &&
             host.call({"CLUSTER", "INFO"}).text.find("cluster_state:ok") != std::string::npos;
    }));
  }
  return hosts;
}

Ran ExternalServerTest::run_against(const std::string& url, const std::string& scenario, Words flags) {
  fs::remove_all(folder() / "lockstep-out");
  flags.insert(flags.end(), {"--redis", url});
  return run(scenario, flags);
}

void ExternalServerTest::expect_refusal(const Ran& ran, int status, const std::string& words) const {
  EXPECT_EQ(ran.status, status) << ran.out << ran.err;
  EXPECT_THAT(ran.err, ::testing::HasSubstr(words));
  EXPECT_FALSE(fs::exists(folder() / "lockstep-out")) << "the load had started: " << ran.err;
}

std::string ExternalServerTest::everything_written(const Ran& ran) const {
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
