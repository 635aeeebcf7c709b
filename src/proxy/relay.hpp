#pragma once

#include <deque>

#include "proxy/frames.hpp"
#include "proxy/pairing.hpp"
#include "proxy/readdress.hpp"
#include "proxy/tap.hpp"
#include "proxy/wings.hpp"
#include "redis/stream.hpp"

namespace lockstep::proxy {

// Where a listener leads.
struct Route {
  redis::Endpoint endpoint;
  int node = 0;
  bool to_sentinel = false;
};

// A client's connection, and one to the server for it. Commands and replies keep their order, so one that is
// held holds up those behind it.
class Relay final : public Cable, public std::enable_shared_from_this<Relay> {
 public:
  Relay(Wings& wings, Tap& tap, redis::Descriptor client, const Route& route, AddressBook& addresses);

  // It then keeps itself alive until both connections have ended.
  void start();
  // What was passed on before, either way, still arrives.
  void cut() override;
  // It awaits a reply or a message.
  [[nodiscard]] bool listening() const { return client_ && (!unanswered_.empty() || pairing_.subscribed()); }

 private:
  struct Parcel {
    std::string bytes;
    std::shared_ptr<Flight> flight;  // null for a frame that is no point
    bool reached = false;
  };
  struct Lane {
    explicit Lane(Framer::Speaker speaker) : framer(speaker) {}
    [[nodiscard]] bool full() const;

    Framer framer;
    std::deque<Parcel> waiting;
    std::size_t waiting_bytes = 0;
    std::string passed;  // and not yet written
    Signal source_ready;
    bool throttled = false;  // its source is left unread until there is room
    bool held = false;       // a coroutine awaits the gate that holds it up
    bool source_ended = false;
  };

  Task<> serve(std::shared_ptr<Relay> self, Site site);
  Task<> await_gate(std::shared_ptr<Relay> self, Site site, std::shared_ptr<Gate> gate);
  std::optional<std::size_t> read(Site site);
  void greet();
  void take_greeting(const redis::Reply& reply);
  void take_request(std::string_view frame);
  void take_reply(std::string_view frame);
  void advance();
  void pass_on(Site site);
  Gate* obstacle(Site site, const Parcel& parcel);
  void flush();
  void close_client();
  void drop_requests();
  void land(const std::shared_ptr<Flight>& flight, const redis::Reply* reply);
  Lane& lane(Site site) { return site == Site::request ? requests_ : replies_; }
  [[nodiscard]] bool crowded(const Lane& lane) const;

  Wings& wings_;
  Tap& tap_;
  Actor::Tether tether_ = tap_.tether();
  const Route& route_;
  Readdresser readdresser_;
  redis::Descriptor client_;
  redis::Stream server_;
  Lane requests_{Framer::Speaker::client};
  Lane replies_{Framer::Speaker::server};
  std::unique_ptr<Watch> client_watch_;
  std::unique_ptr<Watch> server_watch_;
  std::deque<std::shared_ptr<Flight>> unanswered_;
  Pairing pairing_;
  std::size_t unanswered_greetings_ = 0;
  bool resetting_ = false;  // RESET is on its way, which logs the connection out
  bool finished_sending_ = false;
};

}  // namespace lockstep::proxy
