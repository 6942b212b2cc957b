#pragma once

#include <string>

#include "config/type.h"

// What is particular to reading "pools" and "routes".
namespace tidepool::config {

// The name of a pool or a job, in lower case.
std::string read_name(const Value& entry, const Context& in);

std::string read_defined_pool(const Value& value, const Context& in);
std::string read_routed_verb(const Value& route, const Context& in);

// A bound on the workers that is left at its default gives way to the one that was set.
void reconcile_bounds(const Value& object, const Context& in, PoolOptions& pool);

}  // namespace tidepool::config
