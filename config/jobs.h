#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/type.h"

// What is particular to reading "jobs".
namespace tidepool::config {

std::string read_job_name(const Value& job, const Context& in);
Type<JobSettings> command();
Type<std::map<std::string, std::string>> environment();
void use_pool_of_run(const Context& in, JobSettings& job);
void check_job(const Value& value, const Context& in, const JobSettings& job);

// Text, which may be written as a number, true or false.
Type<std::string> scalar();

std::string read_content_type(const Value& value, const Context& in);
std::string read_param_name(const Value& param, const Context& in);
Type<std::vector<std::string>> choices();
void check_param(const Value& value, const Context& in, Param& param);

}  // namespace tidepool::config
