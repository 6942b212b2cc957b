#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>

#include "net/error.h"
#include "service/runs/model/run_status.h"
#include "service/runs/model/spool.h"

// What is asked of the runs, and what they answer.
namespace tidepool::service {

class Upload;

// Called once, on any thread, and perhaps before the call that was given it returns. It must be
// quick, and must not call a pool.
template <typename Value>
using Then = std::function<void(std::variant<Value, net::Error>)>;

struct RunOrder {
  std::string job;                 // In any letter case.
  std::string params;              // Escaped, as a URL's query is.
  std::string input;               // The exact bytes.
  std::shared_ptr<Upload> upload;  // In place of the input.
  net::Principal caller;
  std::string peer;
  std::string event;            // A webhook's, for TIDEPOOL_EVENT.
  std::string idempotency_key;  // A repeat by the same caller for the same job gives the first run.
  bool repeats_failure = false;  // But not if that run ended other than ok.
  std::string hint;              // Added to the error if the run fails.
};

// The connection that waits for an attached run. Any thread.
class Attachment {
 public:
  virtual ~Attachment() = default;

  // Its number in the pools, where clients take turns.
  virtual std::uint64_t client() const = 0;

  // Set when it has closed.
  virtual std::stop_token gone() const = 0;

  // Whether flow control lets the run start now. Called with a pool's mutex held.
  virtual bool may_start() const noexcept = 0;

  // After a pool has postponed the run. Calls `resume` later, when it may be queued again.
  virtual void when_startable(std::function<void()> resume) = 0;
};

struct RunQuery {
  std::string id;
  net::Principal asker;
  std::stop_token abandoned{};  // Once this is set, the callback may be dropped without a call.
};

// A run at one moment.
struct RunView {
  RunStatus status;
  std::shared_ptr<const Spool> output;  // Of its latest attempt, so far.
  std::string errors;                   // The end of its standard error.

  // What RUN says as ERR. For a run that has not ended, the server is stopping.
  std::optional<net::Error> error;

  std::shared_ptr<const Spool> reply;  // The job's `reply` file, or else the output.
  std::string output_end;              // With secrets masked.
  std::string folder;                  // The name of the folder that has its files.
};

}  // namespace tidepool::service
