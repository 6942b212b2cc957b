#include "service/runs/store_keeper.h"

#include <algorithm>
#include <utility>

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;
using Kind = StoreError::Kind;

// On a nearly full disk small writes pass between those that fail, and must not hide them.
constexpr std::chrono::seconds kFaultShownFor{5};

}  // namespace

void StoreKeeper::move_to(const fs::path& path) {
  store_.reset();
  unusable_.reset();
  is_wanted_ = false;
  set_totals({});
  exchange_error({});
  path_ = path;
}

StoreKeeper::Stamp StoreKeeper::stamp() const {
  std::error_code missing;
  return {fs::file_size(path_, missing), fs::last_write_time(path_, missing)};
}

bool StoreKeeper::open(bool create) {
  if (store_) return true;
  if (unusable_ && unusable_->first == stamp()) throw StoreError(unusable_->second);
  if (std::exchange(unusable_, std::nullopt)) note_recovery();
  std::error_code unknown;
  if (!create && fs::status(path_, unknown).type() == fs::file_type::not_found) return false;
  store_.emplace(path_);
  ++openings_;
  ids_.follow(store_->newest_id());
  set_totals(store_->totals());
  return true;
}

StoreKeeper::Fault StoreKeeper::read(const std::function<void(Store&)>& reader) {
  try {
    if (open(false)) reader(*store_);
    return std::nullopt;
  } catch (const StoreError& error) {
    return note(error);
  } catch (const std::bad_alloc&) {
    return "there is not enough memory to read the run";
  }
}

void StoreKeeper::commit() {
  std::vector<Write> writes = std::exchange(pending_, {});
  if (writes.empty()) return;
  const auto error = try_to_commit(writes);
  // One large write must not take the others down with it.
  const bool try_each = error && error->kind == Kind::failed && store_ && writes.size() > 1;
  const Fault fault = error && !try_each ? Fault(note(*error)) : std::nullopt;
  for (Write& write : writes) {
    const auto own_error = try_each ? try_to_commit({&write, 1}) : std::nullopt;
    write.done(own_error ? note(*own_error) : fault);
  }
}

std::optional<StoreError> StoreKeeper::try_to_commit(std::span<Write> writes) {
  const bool creates = is_wanted_ || std::ranges::any_of(writes, &Write::creates);
  // What is written to a file that has been deleted is lost.
  if (store_ && store_->file().database().has_moved()) {
    log::warn("the run store {} has been moved or deleted", core::to_utf8(path_));
    store_.reset();
    set_totals({});
  }
  std::optional<StoreError> failure;
  try {
    if (!open(creates)) return std::nullopt;
    Database& database = store_->file().database();
    database.change("BEGIN IMMEDIATE");
    for (Write& write : writes) write.change(*store_);
    const StoreTotals totals = store_->totals();
    database.change("COMMIT");
    set_totals(totals);
    is_wanted_ = false;
    if (creates || core::Clock::now() - failed_at_ > kFaultShownFor) note_recovery();
    return std::nullopt;
  } catch (const StoreError& error) {
    failure = error;
  } catch (const std::exception& error) {
    failure = StoreError(Kind::failed, error.what());
  }
  is_wanted_ = creates && !store_ && failure->kind != Kind::unusable;
  if (store_) store_->file().database().roll_back();
  // The write-ahead log can then be written over, in place of growing.
  if (store_ && failure->kind == Kind::failed) store_->file().database().checkpoint();
  return failure;
}

std::string StoreKeeper::note(const StoreError& error) {
  std::string text =
      fmt::format("cannot use the run store {}: {}", core::to_utf8(path_), error.what());
  if (error.kind == Kind::denied) {
    text += "; " + mend_;
    store_.reset();
  } else if (error.kind == Kind::unusable) {
    text += "; it is left as it is, so restore it, or move it away to begin a new one";
    if (store_) store_->file().database().tidy_on_close(false);
    store_.reset();
    unusable_.emplace(stamp(), error);
  }
  failed_at_ = core::Clock::now();
  if (exchange_error(text) != text) faults_.warn("{}", text);
  return text;
}

void StoreKeeper::note_recovery() {
  if (exchange_error({}).empty()) return;
  log::info("the run store {} can be used again", core::to_utf8(path_));
}

StoreStats StoreKeeper::stats() const {
  const os::Lock lock(mutex_);
  return stats_;
}

void StoreKeeper::set_totals(const StoreTotals& totals) {
  const os::Lock lock(mutex_);
  stats_.totals = totals;
}

std::string StoreKeeper::exchange_error(std::string error) {
  const os::Lock lock(mutex_);
  return std::exchange(stats_.error, std::move(error));
}

}  // namespace tidepool::service
