#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/type.h"

// What is particular to reading "jobs".
namespace tidepool::config {

std::string read_job_name(const Value& job, const Context& in);
Type<std::vector<std::string>> command();
Type<std::map<std::string, std::string>> environment();
void use_pool_of_run(const Context& in, JobSettings& job);

}  // namespace tidepool::config
