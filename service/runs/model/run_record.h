#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "service/runs/model/run_status.h"
#include "service/runs/model/spool.h"

namespace tidepool::service {

// A file in a run's folder that came with its request.
struct InputFile {
  std::string param;  // Empty for its standard input.
  std::string path;   // Within the folder.
  std::uint64_t size = 0;
};

// All that the store keeps of a run, besides its streams.
struct RunRecord {
  // The store holds these numbers.
  enum class OutputPlace : std::uint8_t { store, file, lost };

  const std::string& folder_name() const { return folder.empty() ? status.id : folder; }

  RunStatus status;
  std::string event, hint;
  std::string idempotency_key;
  std::string digest;    // Of its params and input, if it has that key and is not of format 1.
  std::string schedule;  // The key of the schedule that started it.
  std::string folder;    // Its name, if that is not the run's id.
  std::vector<InputFile> input_files;
  bool has_secret = false;  // Among its params.
  std::string reply;        // The result file that is its reply.
  OutputPlace output_place = OutputPlace::store;

  // The job's settings when the latest attempt began, for use while the job is not in the config.
  std::size_t retries = 0;
  std::string on_failure;

  // What counts toward runs.max_bytes: its request without the files, and all of it.
  std::uint64_t request_bytes = 0, bytes = 0;
};

struct RunInput {
  std::string params;  // Escaped, as a URL's query is.
  std::shared_ptr<const Spool> bytes;
};

// Of one attempt.
struct RunOutput {
  static constexpr std::size_t kErrorBytes = 64 << 10, kEndBytes = 4 << 10;

  std::shared_ptr<Spool> bytes;  // Null until it starts.
  std::string errors, end;       // The ends of standard error and output, with secrets masked.
  std::shared_ptr<const Spool> reply;
};

struct StoreTotals {
  std::uint64_t runs = 0;
  std::uint64_t queued = 0;
  std::uint64_t bytes = 0;             // As max_bytes counts them.
  std::uint64_t unfinished_bytes = 0;  // Of those, the ones that may not be deleted.
};

}  // namespace tidepool::service
