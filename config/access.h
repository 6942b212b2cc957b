#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/type.h"

// The token, keys and webhooks.
namespace tidepool::config {

// Text that is sent as it is, in a line or a header, or its file. `what` is as in "the token".
Type<std::string> secret(const char* what, const char* if_empty);

std::string read_key_name(const Value& key, const Context& in);
Type<net::Sha256> digest();
std::string read_granted_job(const Value& value, const Context& in);
std::string read_granted_verb(const Value& value, const Context& in);

// Gives each key its name. No two may have the same secret.
void check_keys(const Value& object, const Context& in, std::map<std::string, net::Key>& keys);

// Without a job folder, each job that a key lists must exist. The table has the jobs after the
// keys.
void check_granted_jobs(const Value& config, const Context& in, const Settings& settings);

// With a job folder, an unknown job is only a warning. Call this once all the jobs are known.
std::vector<std::string> unknown_granted_jobs(const Settings& settings);

std::string read_header_name(const Value& value, const Context& in);

}  // namespace tidepool::config
