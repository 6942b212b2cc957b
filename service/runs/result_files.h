#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "service/runs/model/run_status.h"
#include "service/runs/model/spool.h"

// The files that a run leaves in {@out}. Only ordinary files count, and no link is followed.
namespace tidepool::service {

struct Results {
  std::vector<ResultFile> files;  // By name.
  std::string excess;             // Which limit they exceed, if any. `files` is then empty.
};

Results results_in(const std::filesystem::path& out, std::uint64_t max_file_bytes);

}  // namespace tidepool::service
