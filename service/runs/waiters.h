#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "service/runs/model/run_record.h"
#include "service/runs/requests.h"

namespace tidepool::service {

// What is to be done once the registry's lock has been released.
using Effects = std::vector<std::function<void()>>;

// Someone who has asked about one run.
struct Waiter {
  enum class Wants { status, view, output, end, cancel };

  RunQuery query;
  Wants wants = Wants::status;
  std::uint64_t offset = 0;  // Past which it wants output.
  Then<RunView> then;
  std::uint64_t number = 0;
};

// A run as it is now, in memory or in the store.
struct RunFacts {
  const RunRecord& record;
  const RunOutput& output;
  bool server_is_stopping = false;
  std::string unsaved{};  // Why the store does not have its latest change, if so.
};

RunView view_of(const RunFacts& run, bool with_output);

// Those who wait for an answer about a run. Each gets one, unless it has gone.
class Waiters {
 public:
  using Choice = std::function<bool(const Waiter&)>;

  explicit Waiters(Effects& effects) : effects_(effects) {}

  bool is_empty() const { return by_run_.empty(); }
  const Waiter& add(Waiter waiter);

  // The first that waits for this run and is chosen, or null.
  const Waiter* find(const std::string& id, const Choice& choice) const;
  void for_each(const std::function<void(const Waiter&)>& use) const;

  // Answers those of the chosen that need wait no longer.
  void answer(const RunFacts& run, const Choice& choice = {});
  void refuse(const std::string& id, const net::Error& error, const Choice& choice = {});

  void drop_abandoned();
  void refuse_all(const net::Error& error);

 private:
  using Answer = std::optional<std::variant<RunView, net::Error>>;

  void settle(const std::string& id, const Choice& choice,
              const std::function<Answer(const Waiter&)>& answer_for);

  Effects& effects_;
  std::map<std::string, std::vector<Waiter>> by_run_;
  std::uint64_t count_ = 0;
};

}  // namespace tidepool::service
