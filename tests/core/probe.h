#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "core/pool/gate.h"
#include "core/pool/packet.h"
#include "core/pool/progress.h"
#include "tidepool/pool_options.h"

namespace tidepool::core {

// A request that records what its pool does with it.
struct Probe {
  std::uint64_t client = 0;
  Gate* gate = nullptr;
  bool lossless = false;
  bool startable = true;  // If not, neither is any behind it in its packet.
  bool excused = false;
  std::string reply;
  std::function<bool(const std::stop_token&)> body;

  std::atomic<int> runs{0}, returns{0}, interruptions{0};
  std::atomic<Fate> fate{}, why{};
  std::atomic<bool> failed{false}, interrupted_after_return{false}, wrong_reply{false};

  // Once it has returned: the name of its outcome, or "postponed".
  std::string_view outcome() const {
    switch (fate) {
      case Fate::ran:
        return wrong_reply ? "wrong reply" : failed ? "failed" : "ok";
      case Fate::queue_full:
        return "busy";
      case Fate::waited_too_long:
        return "timeout";
      case Fate::pool_stopped:
        return "unavailable";
      case Fate::client_left:
        return "withdrawn";
      case Fate::postponed:
        return "postponed";
      default:
        return "interrupted";
    }
  }
};

// Submits probes, from one thread, and takes their results.
class Prober final : private ResultSink {
 public:
  std::size_t returned() const { return returned_; }

  // Neighbours of the same client and gate share a packet.
  void submit(Executor& pool, const std::vector<Probe*>& probes) {
    for (auto first = probes.begin(); first != probes.end();) {
      const auto end = std::find_if(first, probes.end(), [&](const Probe* probe) {
        return probe->client != (*first)->client || probe->gate != (*first)->gate;
      });
      ProbePacket& packet = packets_.emplace_back();
      packet.probes.assign(first, end);
      packet.sink = this;
      packet.client = (*first)->client;
      packet.gate = (*first)->gate;
      packet.lossless = (*first)->lossless;
      pool.submit({&packet, 0, packet.probes.size()});
      first = end;
    }
  }

 private:
  struct ProbePacket final : Packet {
    void run(std::size_t first, std::size_t count, const std::stop_token& stop,
             Progress& progress) noexcept override {
      for (Probe* probe : std::span(probes).subspan(first, count)) {
        ++probe->runs;
        probe->failed = probe->body && !probe->body(stop);
        std::ranges::copy(probe->reply, progress.reply_space(probe->reply.size()));
        if (probe->excused) progress.excuse_failure();
        if (!progress.finish(probe->failed ? Outcome::failed : Outcome::ok)) return;
      }
    }

    std::size_t startable() const noexcept override {
      const auto first_not = std::ranges::find(probes, false, &Probe::startable);
      return static_cast<std::size_t>(first_not - probes.begin());
    }

    std::vector<Probe*> probes;
  };

  void deliver(std::span<Result> results) override {
    for (const auto& [slice, fate, replies] : results) {
      const auto probes = std::span(static_cast<ProbePacket*>(slice.packet)->probes)
                              .subspan(slice.first, slice.count);
      if (is_interruption(fate)) {
        probes[0]->why = fate;
        probes[0]->interrupted_after_return = probes[0]->returns > 0;
        ++probes[0]->interruptions;
        continue;
      }
      std::string expected;
      for (const Probe* probe : probes) expected += probe->reply;
      for (Probe* probe : probes) {
        probe->fate = fate;
        probe->wrong_reply = replies != expected;
        ++probe->returns;
      }
      returned_ += probes.size();
    }
  }

  std::deque<ProbePacket> packets_;
  std::atomic<std::size_t> returned_{0};
};

inline PoolOptions fixed_size(std::size_t workers) {
  return {.min_workers = workers, .max_workers = workers};
}

}  // namespace tidepool::core
