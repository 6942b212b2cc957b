#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "net/options.h"

struct ssl_ctx_st;

namespace tidepool::net {

// A server's certificate with its chain and key, as they were when read. Any thread may use it.
struct Certificate {
  // Throws TlsError, which names the file and the cause. The dates are for the caller to judge.
  static Certificate load(const TlsOptions& files);

  // One end of the time in which the certificate and all its issuers are valid.
  struct Limit {
    std::chrono::sys_seconds time;
    std::string issuer;  // The one whose date it is. Empty if it is the certificate's own.
  };

  std::shared_ptr<ssl_ctx_st> context;
  std::string subject;
  std::string fingerprint;  // Of the whole chain.
  Limit valid_from, valid_until;
};

// The one in force for a listener, or null if the listener has gone. Called on the I/O threads.
using FindCertificate = std::function<std::shared_ptr<const Certificate>(const TlsOptions&)>;

}  // namespace tidepool::net
