// Whole connections, through seeded random orders of reads, results, deferred replies, blocked
// writes, reloads, resets and stops.

#include <gtest/gtest.h>

#include <deque>
#include <numeric>
#include <random>

#include "core/format.h"
#include "core/text.h"
#include "tests/net/manual_server.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kSeeds = 300;
constexpr int kEvents = 400;

// A request that was sent, and what became of it.
struct Sent {
  std::string reply;  // If all goes well.
  bool for_pool = false;
  std::size_t input_end = 0;
  int runs = 0;
  bool told_to_stop = false;
  bool is_deferred = false;
};

// Writes what is left of a reply, in pieces of this size.
void send_in_pieces(const Responder& responder, std::string_view rest, std::size_t size) {
  if (rest.size() <= size) return responder.finish(std::string(rest));
  const auto next = [later = rest.substr(size), size](const Responder& again) {
    send_in_pieces(again, later, size);
  };
  responder.write(std::string(rest.substr(0, size)), next, rest.size() - size);
}

struct Client {
  Protocol protocol;
  std::shared_ptr<FakeTransport> transport;
  std::string input;
  std::size_t given = 0;
  std::deque<Sent*> unanswered;
  std::size_t checked = 0;  // Of the output.
  bool half_closed = false;
  bool was_reset = false;

  bool is_served() const { return !transport->is_closed() && !transport->output_ended; }

  // The server has all of a request, and has not written all of its reply.
  bool is_owed() const {
    if (protocol == Protocol::echo) return transport->output.size() < given;
    return !unanswered.empty() && unanswered.front()->input_end <= given;
  }
};

class Trial {
 public:
  // Only the limits of a harsh trial can cost a client that reads its replies.
  explicit Trial(unsigned seed) : random_(seed), harsh_(seed % 3 == 0), stops_(seed % 4 == 0) {
    const Handler make = [this](const Request& request) {
      std::string_view argument = request.argument;
      Sent& sent = sent_.at(core::parse_number<std::size_t>(core::take_word(argument)).value());
      ++sent.runs;
      sent.told_to_stop = request.stop.stop_requested();
      return Reply::ok(sent.reply.substr(3, sent.reply.size() - 4));
    };
    const auto defer = [this](const VerbCall& call) {
      std::string_view argument = call.argument;
      Sent& sent = sent_.at(core::parse_number<std::size_t>(core::take_word(argument)).value());
      sent.is_deferred = true;
      const auto count = [this](ErrorCode code) {
        server_.pool->count_unrun(meaning_of(code).counted_as, 1);
      };
      return Deferred{queueing(sent), call.argument.size(), below(3) == 0, count};
    };
    server_.settings.commands.push_back({"MAKE", "", {make, server_.pool}});
    server_.settings.commands.push_back({"LATER", "", {.defer = defer}});
    server_.settings.token = "token";
    reload();
    for (int i = 0; i < 3; ++i) connect();
  }

  void run() {
    for (int event = 0; event < kEvents && !testing::Test::HasFailure(); ++event) {
      any_event();
      check();
    }
    drain();
    for (const Client& client : clients_) {
      EXPECT_FALSE(client.is_served() && client.is_owed()) << "a request waits for ever";
      const bool may_be_cut_short = harsh_ || client.was_reset || pool_stopped_;
      EXPECT_FALSE(client.is_owed() && !stopping_ && !may_be_cut_short) << "a reply was lost";
      if (may_be_cut_short) continue;
      for (const Sent* sent : client.unanswered) EXPECT_EQ(sent->runs, 0) << "its reply was lost";
    }
    server_.connections.abort_all();
    EXPECT_TRUE(server_.connections.is_empty());
    EXPECT_EQ(server_.budget.bytes() + server_.budget.reply_bytes(), 0U);
    EXPECT_EQ(server_.counters.connections(), 0U);
    check_outcome_counts();
  }

  std::map<std::string, int> replies_seen;

 private:
  std::size_t below(std::size_t end) { return random_() % end; }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  Continuation queueing(Sent& sent) {
    return [this, &sent](const Responder& responder) { deferred_.emplace_back(responder, &sent); };
  }

  // Serves one deferred request as the runs would, in no particular order.
  void serve_deferred() {
    std::swap(deferred_[below(deferred_.size())], deferred_.back());
    const auto [responder, sent] = deferred_.back();
    deferred_.pop_back();
    if (!responder.may_start()) {
      ++replies_seen["postponed"];
      return responder.postpone(queueing(*sent));
    }
    ++sent->runs;
    const std::size_t pieces = one_of<std::size_t>({1, 2, 5});
    replies_seen["in pieces"] += pieces > 1 ? 1 : 0;
    send_in_pieces(responder, sent->reply, sent->reply.size() / pieces + 1);
  }

  void serve_all() {
    do {
      while (!deferred_.empty()) serve_deferred();
      server_.run_pool();
    } while (!deferred_.empty());
  }

  bool has_work() {
    return !server_.pool->is_idle() || server_.has_results() || !deferred_.empty();
  }

  void any_event() {
    Client& client = clients_[below(clients_.size())];
    const std::size_t choice = below(100);
    if (choice < 12) return send(client);
    if (choice < 37) return give(client, one_of<std::size_t>({1, 7, 100, 3000, 1 << 20, 1 << 20}));
    if (choice < 47 && !deferred_.empty()) return serve_deferred();
    if (choice < 62) return server_.pool->step(below(ManualPool::kWorkers));
    if (choice < 77) return server_.deliver_results();
    if (choice < 85)
      return client.transport->widen(one_of<std::size_t>({1, 500, 200'000, 2 << 20}));
    if (choice < 92) return pass(one_of<core::Duration>({0ms, 1ms, 120ms, 600ms, 2s}));
    if (choice < 94) return reload();
    if (choice < 95) return server_.pool->overrun(below(ManualPool::kWorkers));
    if (choice < 96) return server_.pool->expire(server_.now - 500ms);
    if (choice < 97 && !stopping_) return connect();
    if (below(4) > 0) return;
    if (choice < 98) {
      client.half_closed = true;
    } else if (choice < 99) {
      client.was_reset = true;
      client.transport->reset();
    } else if (stops_ && !std::exchange(stopping_, true)) {
      server_.connections.begin_stop();
    } else if (stops_) {
      pool_stopped_ = true;
      server_.pool->shut_down();
    }
  }

  void connect() {
    const Protocol protocol = below(4) == 0 ? Protocol::echo : Protocol::work;
    Client& client = clients_.emplace_back(Client{protocol, server_.connect(protocol)});
    client.transport->window = one_of<std::size_t>({0, 1000, 1 << 20, 1 << 30});
    if (protocol == Protocol::echo) return;
    if (below(4) == 0) add(client, "AUTH guess", {"ERR unauthorized wrong token\n"});
    add(client, "AUTH token", {"OK\n"});
  }

  void reload() {
    Limits& limits = server_.settings.limits;
    limits.max_pipeline = one_of<std::size_t>({1, 2, 8, 256});
    server_.pool->capacity = one_of<std::size_t>({2, 20, 1000});
    if (harsh_) {
      limits.max_buffered_bytes = one_of<std::size_t>({20'000, 1 << 20, 4 << 20});
      limits.idle_timeout = one_of({0ms, 0ms, 3000ms});
    }
    server_.reload();
  }

  void send(Client& client) {
    if (client.half_closed) return;
    if (client.protocol == Protocol::echo) {
      for (std::size_t n = one_of<std::size_t>({1, 30, 3000}); n > 0; --n) {
        client.input += std::to_string(random_());
      }
      return;
    }
    for (std::size_t n = one_of<std::size_t>({1, 1, 3, 20}); n > 0; --n) {
      if (below(8) == 0) {
        below(2) ? add(client, "PING", {"OK PONG\n"}) : add(client, "STATS", {"OK {}\n"});
        continue;
      }
      const std::size_t reply_size = below(24) > 0 ? 3 : one_of<std::size_t>({9000, 1'100'000});
      const std::size_t padding = below(24) > 0 ? 0 : 20'000;
      const std::string number = std::to_string(sent_.size());
      const std::string argument = number + ' ' + std::string(padding, '.');
      add(client, (below(3) == 0 ? "LATER " : "MAKE ") + argument,
          {"OK " + number + std::string(reply_size, 'x') + '\n', true});
    }
  }

  void add(Client& client, const std::string& line, Sent sent) {
    sent.input_end = (client.input += line + '\n').size();
    client.unanswered.push_back(&sent_.emplace_back(std::move(sent)));
  }

  void give(Client& client, std::size_t most) {
    const std::string_view rest = std::string_view(client.input).substr(client.given, most);
    if (!client.transport->is_reading()) return;
    if (client.was_reset) return client.transport->reset();
    if (!rest.empty() || client.half_closed) client.given += client.transport->give(rest);
  }

  // Whatever an alarm does, the next is later, unless a connection is working through its input
  // or has been evicted, and has yet to say so.
  void pass(core::Duration time) {
    const core::Instant end = server_.now + time;
    for (int rings = 0; server_.connections.next_alarm() <= end; ++rings) {
      const core::Instant rang = server_.now =
          std::max(server_.now, server_.connections.next_alarm());
      const int reports = server_.reports;
      const std::size_t held = server_.budget.bytes();
      server_.connections.ring_alarms();
      const bool has_evicted = held > server_.budget.limit() && server_.budget.bytes() < held;
      if (server_.reports > reports || has_evicted) {
        --rings;
        continue;
      }
      ASSERT_GT(server_.connections.next_alarm(), rang) << "it woke for nothing";
      ASSERT_LT(rings, 30 + 12 * static_cast<int>(clients_.size())) << "it wakes too often";
    }
    server_.now = std::max(server_.now, end);
  }

  // No client sends anything new, or half-closes: either could hide a missing wake-up.
  void drain() {
    for (int round = 0; round < 4 && !testing::Test::HasFailure(); ++round) {
      for (std::size_t written = 1, before = 0; written != before;) {
        before = std::exchange(written, 0);
        for (Client& client : clients_) client.transport->widen(1 << 30);
        serve_all();
        pass(100ms);
        for (const Client& client : clients_) written += client.transport->output.size();
      }
      pass(1s);
      serve_all();
      check();
    }
  }

  void check() {
    std::size_t least = 0;
    bool holds_nothing = !has_work();
    for (Client& client : clients_) {
      check_output(client);
      if (!client.is_served()) continue;
      if (client.is_owed()) {
        EXPECT_TRUE(has_work() || client.transport->is_blocked() ||
                    server_.connections.next_alarm() <= server_.now + 500ms)
            << "a request is held with no wake-up";
      }
      least += least_bytes_held(client);
      const bool amid_request = client.given > 0 && client.input[client.given - 1] != '\n';
      holds_nothing &= !client.is_owed() && (client.protocol == Protocol::echo || !amid_request);
    }
    if (!server_.has_results()) {
      EXPECT_GE(server_.budget.bytes(), least);
    }
    if (holds_nothing) {
      EXPECT_EQ(server_.budget.bytes(), 0U);
    }
  }

  // Of an echo, all that has not come back. Otherwise, the replies of requests that have run.
  static std::size_t least_bytes_held(const Client& client) {
    const std::size_t written = client.transport->output.size();
    if (client.protocol == Protocol::echo)
      return client.transport->is_reading() ? 0 : client.given - written;
    std::size_t bytes = 0;
    for (const Sent* sent : client.unanswered) {
      if (sent->runs > 0 && !sent->told_to_stop) bytes += sent->reply.size();
    }
    return bytes - std::min(bytes, written - client.checked);
  }

  void check_output(Client& client) {
    const std::string_view output = client.transport->output;
    if (client.protocol == Protocol::echo) {
      const std::string_view fresh = output.substr(client.checked);
      ASSERT_TRUE(std::string_view(client.input).substr(client.checked).starts_with(fresh));
      client.checked = output.size();
      return;
    }
    for (std::size_t end = 0; (end = output.find('\n', client.checked)) != output.npos;) {
      const std::string_view reply = output.substr(client.checked, end + 1 - client.checked);
      client.checked = end + 1;
      ASSERT_FALSE(client.unanswered.empty()) << "a reply to no request";
      const Sent& sent = *client.unanswered.front();
      client.unanswered.pop_front();
      if (reply == sent.reply) {
        ASSERT_EQ(sent.runs, sent.for_pool ? 1 : 0);
        replies_seen["ok"] += sent.for_pool ? 1 : 0;
        continue;
      }
      ASSERT_TRUE(sent.for_pool && reply.starts_with("ERR ")) << reply.substr(0, 40);
      const std::string code(reply.substr(4, reply.find(' ', 4) - 4));
      ++replies_seen[code];
      if (code != "interrupted") never_to_run_.push_back(&sent);
    }
  }

  void check_outcome_counts() {
    for (const Sent* sent : never_to_run_) EXPECT_EQ(sent->runs, 0);
    const core::PoolStats stats = server_.pool->stats();
    const auto count = [this](auto is_counted) {
      return std::ranges::count_if(clients_, is_counted);
    };
    if (!harsh_ && !pool_stopped_ && count([](const Client& one) { return one.was_reset; }) == 0) {
      EXPECT_EQ(stats.count(core::Outcome::withdrawn), 0U);
      for (const auto outcome : {core::Outcome::busy, core::Outcome::timeout,
                                 core::Outcome::interrupted, core::Outcome::unavailable}) {
        EXPECT_EQ(stats.count(outcome), replies_seen[std::string(name_of(outcome))]);
      }
    }
    if (count([](const Client& one) { return one.protocol == Protocol::echo; }) == 0) {
      const auto add_runs = [](std::size_t sum, const Sent& sent) {
        return sum + (sent.is_deferred ? 0 : sent.runs);
      };
      EXPECT_EQ(stats.completed(), std::accumulate(sent_.begin(), sent_.end(), 0ULL, add_runs));
    }
  }

  std::mt19937 random_;
  const bool harsh_, stops_;
  bool stopping_ = false, pool_stopped_ = false;
  std::deque<Sent> sent_;
  std::vector<const Sent*> never_to_run_;
  std::vector<std::pair<Responder, Sent*>> deferred_;
  ManualServer server_;
  std::deque<Client> clients_;
};

TEST(ConnectionProperty, EachRequestGetsOneReplyInOrderWhateverHappensWhen) {
  std::map<std::string, int> replies_seen;
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Trial trial(seed);
    trial.run();
    for (const auto& [code, count] : trial.replies_seen) replies_seen[code] += count;
  }
  for (const char* code :
       {"ok", "busy", "timeout", "interrupted", "unavailable", "postponed", "in pieces"}) {
    EXPECT_GT(replies_seen[code], 20) << "the trials seldom reach " << code;
  }
}

}  // namespace
}  // namespace tidepool::net
