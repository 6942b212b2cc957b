#pragma once

#include <string>
#include <string_view>

#include "config/node.h"
#include "service/drafts/declaration.h"
#include "service/drafts/role.h"

// How one option is written in a job.
namespace tidepool::service::drafts {

// Its long name in lower case, with _ for what a param's name cannot hold.
std::string param_name_of(const Option& option);

// The entry of "params", for a value or an upload.
config::Node param_for(const Option& option, Role role);

// The name in {@out} of a file that it writes.
std::string result_name_of(const Option& option);

bool is_plain_file_name(std::string_view name);

// The first paragraph of a description, on one line.
std::string summary_of(std::string_view text);

}  // namespace tidepool::service::drafts
