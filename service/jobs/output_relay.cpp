#include "service/jobs/output_relay.h"

#include <algorithm>
#include <utility>

#include "service/jobs/failure_text.h"

namespace tidepool::service {
namespace {

// Far more than a failure shows, so that a secret which the cut divides is not in what is shown.
constexpr std::size_t kOutputKept = 64 << 10;

std::vector<std::string> with_own_secrets(const config::JobSettings& job,
                                          std::vector<std::string> secrets) {
  secrets.insert(secrets.end(), job.secrets.begin(), job.secrets.end());
  return secrets;
}

}  // namespace

void keep_end(std::string& text, std::size_t size) {
  if (text.size() > 2 * size) text.erase(0, text.size() - size);
}

OutputRelay::OutputRelay(const config::JobSettings& job, std::vector<std::string> secrets,
                         RunWatcher* watcher)
    : limit_(job.max_output_bytes),
      watcher_(watcher),
      mask_(with_own_secrets(job, std::move(secrets))) {}

void OutputRelay::add_output(std::string_view bytes) {
  const std::string_view allowed = bytes.substr(0, limit_ - std::min(output_size_, limit_));
  output_size_ += bytes.size();
  if (allowed.empty()) return;
  output_end_ += allowed;
  keep_end(output_end_, kOutputKept);
  if (watcher_) watcher_->wrote_output(allowed);
}

void OutputRelay::add_errors(std::string_view bytes) {
  if (!bytes.empty()) pass_errors(mask_.pass(bytes));
}

void OutputRelay::finish() { pass_errors(mask_.finish()); }

void OutputRelay::pass_errors(std::string_view masked) {
  if (masked.empty()) return;
  errors_end_ += masked;
  keep_end(errors_end_, kErrorsKept);
  if (watcher_) watcher_->wrote_errors(masked);
}

// Masked again, since dropping colours and joining wrapped lines can put a secret back together.
std::string OutputRelay::explained_errors() const {
  return mask_.apply(explain_errors(errors_end_));
}

std::string OutputRelay::explained_errors_or_output() const {
  std::string errors = explained_errors();
  if (!errors.empty()) return errors;
  return mask_.apply(explain_errors(mask_.apply(output_end_)));
}

}  // namespace tidepool::service
