#include "service/runs/registry_host.h"

#include <algorithm>

#include "service/runs/store/store_reads.h"

namespace tidepool::service {

net::Error unknown_run() {
  return {net::ErrorCode::not_found,
          "no run has this id; an attached run is forgotten when it ends"};
}

LookupResult look_up_run(Store& store, const Lookup& lookup) {
  LookupResult result = unknown_run();
  try {
    store.read(Store::Reader::lookups, [&](RunTables& tables) {
      auto record = tables.find(lookup.id);
      if (!record) return;
      RunOutput output = lookup.with_output ? output_of(tables, *record) : RunOutput();
      result = LoadedRun{std::move(*record), std::move(output)};
    });
  } catch (const std::exception& error) {
    return net::Error{net::ErrorCode::unavailable, error.what()};
  }
  return result;
}

void answer_listing(Store& store, Listing listing) {
  if (listing.abandoned.stop_requested()) return;
  std::vector<RunStatus>& runs = listing.runs;
  try {
    // More are read, to make up for those that memory knows better.
    RunFilter filter = listing.filter;
    filter.limit += listing.known.size() - runs.size();
    const auto add_stored = [&](RunTables& tables) {
      for (RunStatus& run : list_runs(tables, filter, listing.asker, listing.abandoned)) {
        if (!listing.known.contains(run.id)) runs.push_back(std::move(run));
      }
    };
    if (listing.has_store) store.read(Store::Reader::listings, add_stored);
  } catch (const std::exception& error) {
    listing.store_error = error.what();
  }
  if (listing.abandoned.stop_requested()) return;
  if (runs.empty() && !listing.store_error.empty()) {
    return listing.then(net::Error{net::ErrorCode::unavailable, listing.store_error});
  }
  std::ranges::sort(runs, std::greater(), &RunStatus::id);
  runs.resize(std::min(runs.size(), listing.filter.limit));
  tell(listing.then, std::move(runs));
}

}  // namespace tidepool::service
