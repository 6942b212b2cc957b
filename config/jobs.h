#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "config/type.h"

// What is particular to reading "jobs".
namespace tidepool::config {

std::string read_job_name(const Value& job, const Context& in);
Type<JobSettings> command();
Type<JobSettings> working_folder();
Type<JobSettings> environment();
Type<JobSettings> content_type();
Type<std::map<std::int64_t, int>> exit_codes();
void use_pool_of_run(const Context& in, JobSettings& job);
std::string read_function(const Value& value, const Context& in);
std::string read_module(const Value& value, const Context& in);
std::string read_reply(const Value& value, const Context& in);

// Text, which may be written as a number, true or false.
Type<std::string> scalar();
std::string read_scalar(const Value& value);

}  // namespace tidepool::config
