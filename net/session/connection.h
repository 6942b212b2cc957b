#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "net/flow/eviction.h"
#include "net/flow/memory_budget.h"
#include "net/session/session.h"
#include "net/transport/transport.h"

namespace tidepool::net {

enum class Role : std::uint8_t {
  client,       // Of an echo, work or api listener. Only these are counted in ServerStats.
  turned_away,  // It is told why.
  monitor,      // Of an http or agent listener. It neither heeds nor delays a stop.
  datagrams,    // All the clients of one udp-echo port.
};

// A client that has been let in, and what has been read from it already.
struct Arrival {
  Role role;
  Origin origin;
  std::shared_ptr<Transport> transport;
  std::unique_ptr<Session> session;
  std::string_view first_bytes;
};

// Joins a transport to a session. Each event records what happened and takes a turn, in which the
// connection does what flow control says until that is to wait. Belongs to one I/O thread.
class Connection final : private Transport::Receiver {
 public:
  class Owner {
   public:
    virtual core::Instant now() const = 0;
    virtual const Conditions& conditions() const = 0;
    virtual RequestList& draft() = 0;
    virtual void count_traffic(std::size_t received, std::size_t sent) = 0;

    // The budget is exceeded. This may evict any connection, the caller too.
    virtual void make_room() = 0;

    // It wants its next turn by this time, if no event comes first.
    virtual void turn_ended(Connection& connection, core::Instant next_turn) = 0;

   protected:
    ~Owner() = default;
  };

  Connection(Owner& owner, std::uint64_t id, Arrival arrival, core::ResultSink& sink,
             MemoryBudget& budget);
  ~Connection() { transport_->close(); }

  std::uint64_t id() const { return id_; }
  Role role() const { return role_; }
  const std::string& peer() const { return pipeline_.peer(); }
  const flow::Counts& counts() const { return counts_; }
  flow::Holder holding() const;

  // Closed, and no pool has any of its requests.
  bool is_over() const { return counts_.phase == flow::Phase::closed && !pipeline_.has_packets(); }

  void start();
  void take_turn();

  // The caller must give it a turn after either of these two.
  void take_result(core::Result& result);
  void reconfigure(const ListenerTable& listeners, bool keepalive_changed);

  // Frees what it holds, and ends.
  void evict();

  // Cancels its work and closes at once.
  void abort(std::string_view why);

 private:
  void received(std::string_view bytes) override;
  void sent(std::size_t bytes) override;
  void holding_changed() override { take_turn(); }
  void failed(std::string_view why) override { abort(why); }
  bool wants_large_reads() const override;

  void take_turn(core::Instant began);
  core::Instant take_steps(core::Instant began);
  void perform(flow::Action action, const flow::Rules& rules);
  flow::Rules rules() const;

  template <typename Use>
  void with_intake(const flow::Rules& rules, Use use);

  void extend_deadline();
  void note_sent(std::size_t bytes);
  bool notice_slow_reading();
  void keep_unparsed();
  std::size_t unfinished_bytes() const;
  bool recount();
  void keep_within_budget();
  void finish(const char* why);
  void enter(flow::Phase phase, std::string_view why);

  Owner& owner_;
  const std::uint64_t id_;
  const Role role_;
  Origin origin_;
  const std::shared_ptr<Transport> transport_;
  const std::unique_ptr<Session> session_;
  Pipeline pipeline_;
  const MemoryBudget& budget_;
  MemoryBudget::Account account_;

  flow::Counts counts_;
  std::string_view unparsed_;  // During a turn it may be the transport's; otherwise it is kept.
  std::string kept_input_;
  const char* why_finishing_ = "";
  std::uint64_t bytes_received_ = 0, bytes_sent_ = 0;
  std::size_t undelivered_when_idle_ = 0;
  core::Instant now_;  // Of the step in hand.
  const core::Instant opened_;
  core::Instant not_reading_since_ = opened_;  // Unless a read is pending.
};

}  // namespace tidepool::net
