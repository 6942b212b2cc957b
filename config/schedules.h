#pragma once

#include <string>
#include <vector>

#include "config/type.h"

// What is particular to the runs that the server starts by itself: "schedule" and "on_failure".
namespace tidepool::config {

// It is read after the job's params.
Type<JobSettings> schedule();

std::string read_on_failure(const Value& value, const Context& in);

// Without a job folder, each job that "on_failure" names must exist and be able to start.
void check_on_failure_jobs(const Value& config, const Context& in, const Settings& settings);

// What is wrong with any "on_failure", once all the jobs are known.
std::vector<std::string> on_failure_warnings(const Settings& settings);

}  // namespace tidepool::config
