#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <new>
#include <utility>
#include <variant>
#include <vector>

#include "net/routing/deferred.h"
#include "net/session/responder.h"
#include "service/runs/runs.h"

// What a client can do with runs, in either protocol. A verb or a route reads its request, and says
// how to show a success; every error goes back the same way.
namespace tidepool::service {

// Answers the client. Called on any thread.
template <typename Value>
using Show = std::function<void(const net::Responder&, const Value&)>;

template <typename Value, typename Use>
Then<Value> answering(const net::Responder& responder, Use show) {
  return [responder, show = std::move(show)](std::variant<Value, net::Error> outcome) {
    try {
      if (const auto* error = std::get_if<net::Error>(&outcome)) return responder.fail(*error);
      show(responder, std::move(std::get<Value>(outcome)));
    } catch (const std::bad_alloc&) {
      responder.fail_for_memory();
    }
  };
}

// What the order holds in memory.
std::size_t bytes_of(const RunOrder& order);

net::Deferred call_job(Runs& runs, RunOrder order, Show<RunView> show);
net::Deferred start_job(Runs& runs, RunOrder order, Show<RunStatus> show);
net::Deferred list_runs(Runs& runs, RunFilter filter, net::Principal asker,
                        Show<std::vector<RunStatus>> show);
net::Deferred cancel_run(Runs& runs, RunQuery query, std::string peer, Show<RunStatus> show);

// Asks about one run once the reply is due. `ask(runs, query, then)` is a method of Runs, or like
// one.
template <typename Value, typename Ask>
net::Deferred read_run(Runs& runs, Ask ask, RunQuery query, const Show<Value>& show) {
  const std::size_t bytes = query.id.size();
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track of what `start` owns.
  auto start = [&runs, ask = std::move(ask), query = std::move(query),
                show = Show<Value>(show)](const net::Responder& responder) mutable {
    query.abandoned = responder.gone();
    std::invoke(ask, runs, std::move(query), answering<Value>(responder, std::move(show)));
  };
  return {std::move(start), bytes, true};
}

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t most = std::numeric_limits<std::uint64_t>::max();
};

// Answers with what the spool now has of the range. Unless that is little, it is read a piece at a
// time, as the client takes it.
void send_spool(Runs& runs, const net::Responder& responder, net::HttpResponse head,
                std::shared_ptr<const Spool> spool, ByteRange range = {});

// The most that is read from a spool at once.
inline constexpr std::size_t kSpoolPieceBytes = 128 << 10;

}  // namespace tidepool::service
