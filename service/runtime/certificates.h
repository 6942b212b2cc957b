#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "core/os/mutex.h"
#include "net/transport/certificate.h"
#include "service/monitoring/service_status.h"
#include "service/runtime/config_watch.h"

namespace tidepool::service {

// The listeners' certificates, each read again when its files are saved. One thread controls it.
class Certificates {
 public:
  using Listeners = std::vector<net::ListenerOptions>;

  // Reads those that are new. Throws config::Error.
  void add(const Listeners& listeners);
  void keep_only(const Listeners& listeners);

  // Call it about every ConfigWatch::kPeriod. A bad file leaves the old certificate in force.
  void renew_if_saved(core::Instant now);

  // Whether saved or not. Returns why any was refused.
  std::string renew_all(core::Instant now);

  // Any thread may call these two.
  std::shared_ptr<const net::Certificate> find(const net::TlsOptions& files) const;
  std::vector<CertificateStatus> status() const;

 private:
  struct Served {
    net::TlsOptions files;
    std::shared_ptr<const net::Certificate> certificate;
    std::string error;  // Why the saved one is not in force.
  };

  struct Watched {
    Served served;
    std::vector<ConfigWatch> watches;
    core::Instant next_try = core::Instant::max();
    core::Instant next_warning;
  };

  void renew(Watched& watched, core::Instant now);
  void publish();

  std::vector<Watched> watched_;

  mutable os::Mutex mutex_;
  std::vector<Served> published_ TIDEPOOL_GUARDED_BY(mutex_);
};

// Why clients could not use these listeners now, for `check`.
std::vector<std::string> certificate_problems(const Certificates::Listeners& listeners);

}  // namespace tidepool::service
