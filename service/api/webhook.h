#pragma once

#include <string_view>

#include "config/job_settings.h"
#include "net/http/request_reader.h"

// What GitHub, Gitea and GitLab send.
namespace tidepool::service {

bool is_signed_with(const net::HttpRequest& request, std::string_view body,
                    const config::Webhook& webhook);

// Either may be empty. Neither is covered by the signature.
struct Delivery {
  std::string_view event;
  std::string_view id;  // GitHub and GitLab keep it when they deliver again.
};

Delivery delivery_of(const net::HttpRequest& request);

}  // namespace tidepool::service
