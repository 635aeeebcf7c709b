#pragma once

#include <map>

#include "runtime/core/client_connection.hpp"
#include "targets/lua/lua_holds.hpp"
#include "targets/lua/recipe_sandbox.hpp"

namespace lockstep::lua {

// One instance of a recipe, with its connections and background tasks.
class LuaClient final : public Client {
 public:
  LuaClient(RecipeSandbox& sandbox, TrialContext& context, const ClientOptions& client_options);

  Task<Complete> perform(Request request) override;
  void give_up() override;
  void forget() override;
  void crash() override;
  void cancel() override;

 private:
  // A connection as the recipe knows it, through any number of sockets. 0 is a job's own. The number holds
  // the destination too, so that nothing need be kept of one that is closed.
  using ConnectionId = std::int64_t;
  using JobId = std::int64_t;

  // A call or a background task, as it runs.
  struct Job : Strand {
    using Strand::Strand;
    LuaThread thread;
    std::shared_ptr<ClientConnection> connection;  // a background task's own
    std::vector<ConnectionId> connections_used;
    int spawned = 0;
  };

  void push_function(lua_State* thread, Op op);
  int push_arguments(lua_State* thread, const Request& request, Time started);
  // Absent if the function returned; its results are then on the job's stack.
  Task<std::optional<Failure>> run(std::shared_ptr<Job> job, int arguments);
  Task<> run_in_background(std::shared_ptr<Job> job, JobId id);
  // Each returns how many values it left for Lua.
  Task<int> serve_waiting(std::shared_ptr<Job> job, LuaRequest request);
  int serve_at_once(Job& job, LuaRequest request);

  void report_on_hold(lua_State* thread, LuaRequest request);
  JobId spawn(Job& parent);
  ConnectionId connect(Job& job);
  std::shared_ptr<ClientConnection>& slot_of(Job& job, ConnectionId id);
  void drop_stale_connections();
  void close_connections(Job& job);
  Duration milliseconds(lua_State* thread, int index, const char* what) const;

  RecipeSandbox& sandbox_;
  TrialContext& context_;
  ClientOptions options_;
  RecipeSandbox::Instance instance_;

  std::shared_ptr<Job> call_;
  std::map<JobId, std::shared_ptr<Job>> tasks_;
  std::map<ConnectionId, std::shared_ptr<ClientConnection>> connections_;
  JobId last_id_ = 0;
  std::int64_t last_serial_ = 0;

  LuaHolds holds_{sandbox_};
  LuaThread idle_thread_;  // of a call that returned
};

}  // namespace lockstep::lua
