#pragma once

#include <array>
#include <asio/steady_timer.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/hub.h"
#include "net/pipeline.h"
#include "net/work_session.h"

namespace tidepool::net {

// One client of the echo or work protocol: its socket, its flow control and its end. Belongs to the
// I/O thread. Each event records what happened and calls advance(), which does all that is now
// possible.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Hub& hub, std::uint64_t id, asio::ip::tcp::socket socket, Origin origin);

  void start(std::string_view first_bytes);
  void apply_keepalive();

  // The caller must hold a reference to it.
  void advance();

  // For the hub, which hands back a whole mail's calls and then advances each connection once.
  bool mark_for_advance() { return !std::exchange(marked_, true); }
  void returned(Call& call);
  void advance_marked();

  const std::string& peer() const { return peer_; }
  std::size_t held_bytes() const { return charged_; }
  core::Instant last_activity() const { return last_activity_; }
  bool is_write_blocked() const { return !unsent_.empty(); }
  bool holds_memory_for_client() const;

  // Frees what it holds for a stalled client, and closes.
  void evict();

  // Cancels its work and closes at once.
  void abort(std::string_view why);

 private:
  enum class State {
    open,
    input_ended,  // The client has half-closed; input may remain to be parsed.
    finishing,    // Takes no more requests, and closes when all are answered.
    closed,
  };

  // A buffer that is consumed from the front.
  struct Remainder {
    std::string bytes;
    std::size_t offset = 0;

    bool empty() const { return bytes.empty(); }
    std::string_view view() const { return std::string_view(bytes).substr(offset); }
    void consume(std::size_t count);
  };

  bool has_room() const;
  bool in_penalty() const { return work_ && now_ < work_->penalty_end(); }

  void read();
  void on_read(std::error_code error, std::size_t size);
  void receive(std::string_view input);
  void take_requests(std::string_view& input);
  void take_unread();
  void submit_requests();

  void send_answers();
  void write_unsent();
  void wrote(std::size_t size);

  void charge();
  void finish(const char* why);
  void close_if_done();
  void close(std::string_view why);
  void leave_hub_if_free();

  core::Instant next_deadline() const;
  void set_timer();
  void on_timer();

  Hub& hub_;
  const std::uint64_t id_;
  const Origin origin_;
  const std::string peer_;
  asio::ip::tcp::socket socket_;
  asio::steady_timer timer_;
  Pipeline pipeline_;
  std::optional<WorkSession> work_;  // Empty on an echo connection.

  State state_ = State::open;
  const char* why_finishing_ = "";
  bool reading_ = false;
  bool saw_end_ = false;
  bool marked_ = false;
  Remainder unread_, unsent_;
  std::size_t charged_ = 0;
  std::uint64_t received_ = 0, sent_ = 0;

  core::Instant now_ = core::Clock::now();  // Of the event in hand.
  const core::Instant opened_ = now_;
  core::Instant last_activity_ = now_;
  core::Instant retry_at_;  // When to offer an echo again to a queue that was full.
  core::Instant timer_set_for_ = core::Instant::max();

  // Small, since every idle connection has one. Larger reads use the hub's buffer.
  std::array<char, 2048> first_bytes_;
};

}  // namespace tidepool::net
