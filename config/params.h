#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/type.h"

// What is particular to reading a job's "params".
namespace tidepool::config {

std::string read_param_name(const Value& param, const Context& in);
Type<Param> bound(std::optional<double> Param::*member);
Type<Param> choices();
Type<Param> default_of_param();
void check_param(const Value& value, const Context& in, Param& param);

// What the config gives a param, as the job would get it: one value, or those of a list.
std::vector<std::string> read_values(const Value& value, const Context& in, const Param& param);

}  // namespace tidepool::config
