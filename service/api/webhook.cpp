#include "service/api/webhook.h"

#include <initializer_list>

#include "core/text.h"
#include "net/secret.h"

namespace tidepool::service {
namespace {

std::string_view first_of(const net::HttpRequest& request,
                          std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto value = request.header(name)) return *value;
  }
  return {};
}

}  // namespace

bool is_signed_with(const net::HttpRequest& request, std::string_view body,
                    const config::Webhook& webhook) {
  std::string_view given = request.header(webhook.header).value_or("");
  // GitLab signs nothing, and sends the secret itself.
  if (core::equal_ignoring_case(webhook.header, "X-Gitlab-Token")) {
    return net::is_same(net::sha256(given), net::sha256(webhook.secret));
  }
  constexpr std::string_view kGitHubPrefix = "sha256=";
  if (given.starts_with(kGitHubPrefix)) given.remove_prefix(kGitHubPrefix.size());
  const auto signature = net::digest_from_hex(given);
  return signature && net::is_same(*signature, net::hmac_sha256(webhook.secret, body));
}

Delivery delivery_of(const net::HttpRequest& request) {
  return {first_of(request, {"X-GitHub-Event", "X-Gitea-Event", "X-Gitlab-Event"}),
          first_of(request, {"X-GitHub-Delivery", "X-Gitea-Delivery", "Idempotency-Key"})};
}

}  // namespace tidepool::service
