#pragma once

#include <span>
#include <string_view>

// The files that `install` writes, built into the executable.
namespace tidepool::config {

std::string_view default_config_text();  // tidepool.json

struct SampleJob {
  std::string_view name, text;
};
std::span<const SampleJob> sample_jobs();  // installer/jobs

}  // namespace tidepool::config
