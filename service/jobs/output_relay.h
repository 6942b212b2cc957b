#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "config/job_settings.h"
#include "service/jobs/job_call.h"
#include "service/jobs/secret_mask.h"

namespace tidepool::service {

// Passes one run's two streams to its watcher as they come, and keeps only their ends.
class OutputRelay {
 public:
  // Enough for the longest error message that anyone would read.
  static constexpr std::size_t kErrorsKept = 1 << 20;

  // The watcher may be null. `secrets` are masked along with the job's own.
  OutputRelay(const config::JobSettings& job, std::vector<std::string> secrets,
              RunWatcher* watcher);

  // Output beyond max_output_bytes is dropped.
  void add_output(std::string_view bytes);
  void add_errors(std::string_view bytes);
  bool has_too_much_output() const { return output_size_ > limit_; }

  // Passes on the errors that were held back because they might begin a secret.
  void finish();

  // Each is masked and on one line, for a failure's detail.
  std::string explained_errors() const;
  std::string explained_errors_or_output() const;

 private:
  void pass_errors(std::string_view masked);

  const std::uint64_t limit_;
  RunWatcher* const watcher_;
  SecretMask mask_;
  std::uint64_t output_size_ = 0;
  std::string output_end_, errors_end_;
};

// Drops the start of a text that has grown to twice this size.
void keep_end(std::string& text, std::size_t size);

}  // namespace tidepool::service
