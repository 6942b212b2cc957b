#include "service/runtime/certificates.h"

#include <algorithm>
#include <optional>

#include "config/config.h"
#include "core/log.h"
#include "core/utc.h"
#include "net/transport/tls_error.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using std::chrono::sys_seconds;

// A file that was refused may become readable, or valid, without being saved again.
constexpr core::Duration kRetryPeriod = 5s;

sys_seconds this_second() {
  return std::chrono::ceil<std::chrono::seconds>(std::chrono::system_clock::now());
}

std::string owner_of(const net::Certificate::Limit& limit) {
  return limit.issuer.empty() ? "the certificate" : "the certificate of its issuer " + limit.issuer;
}

// Why clients would refuse it at this time, if they would.
std::optional<net::TlsError> lapse_of(const net::Certificate& certificate,
                                      const net::TlsOptions& files) {
  const auto &from = certificate.valid_from, &until = certificate.valid_until;
  if (this_second() > until.time) {
    return net::TlsError(files.certificate,
                         owner_of(until) + " expired at " + core::utc_text(until.time));
  }
  if (this_second() >= from.time) return std::nullopt;
  return net::TlsError(files.certificate,
                       owner_of(from) + " is not valid until " + core::utc_text(from.time));
}

void log_loaded(const net::Certificate& certificate, const net::TlsOptions& files) {
  const auto& [time, issuer] = certificate.valid_until;
  log::info("serving the certificate in {}: {}, valid until {}{}", core::to_utf8(files.certificate),
            certificate.subject, core::utc_text(time),
            issuer.empty() ? "" : ", when its issuer " + issuer + " expires");
}

// False if there is nothing to warn of.
bool warn_of_dates(const net::Certificate& certificate, const net::TlsOptions& files) {
  if (const auto lapse = lapse_of(certificate, files)) {
    log::warn("{}", lapse->what());
    return true;
  }
  const auto& until = certificate.valid_until;
  if (until.time - this_second() > CertificateStatus::kNotice) return false;
  log::warn("{}: {} expires at {}; renew it", core::to_utf8(files.certificate), owner_of(until),
            core::utc_text(until.time));
  return true;
}

}  // namespace

void Certificates::add(const Listeners& listeners) {
  for (std::size_t i = 0; i < listeners.size(); ++i) {
    const std::optional<net::TlsOptions>& files = listeners[i].tls;
    if (!files || find(*files)) continue;
    Watched watched{{*files}};
    watched.watches.emplace_back(files->certificate, core::Clock::now());
    if (files->key) watched.watches.emplace_back(*files->key, core::Clock::now());
    try {
      watched.served.certificate =
          std::make_shared<const net::Certificate>(net::Certificate::load(*files));
    } catch (const net::TlsError& error) {
      throw config::Error(fmt::format("listeners[{}].tls: {}", i, error.what()));
    }
    log_loaded(*watched.served.certificate, *files);
    watched_.push_back(std::move(watched));
    publish();
  }
}

void Certificates::keep_only(const Listeners& listeners) {
  std::erase_if(watched_, [&](const Watched& watched) {
    return std::ranges::none_of(
        listeners, [&](const auto& listener) { return listener.tls == watched.served.files; });
  });
  publish();
}

void Certificates::renew_if_saved(core::Instant now) {
  for (Watched& watched : watched_) {
    bool is_due = now >= watched.next_try;
    for (ConfigWatch& watch : watched.watches) is_due |= watch.poll(now) != ConfigWatch::News::none;
    if (is_due) renew(watched, now);
    if (now >= watched.next_warning &&
        warn_of_dates(*watched.served.certificate, watched.served.files)) {
      watched.next_warning = now + days(1);
    }
  }
}

std::string Certificates::renew_all(core::Instant now) {
  std::string error;
  for (Watched& watched : watched_) {
    renew(watched, now);
    if (error.empty()) error = watched.served.error;
  }
  return error;
}

void Certificates::renew(Watched& watched, core::Instant now) {
  auto& [files, certificate, error] = watched.served;
  try {
    net::Certificate saved = net::Certificate::load(files);
    if (saved.fingerprint != certificate->fingerprint) {
      const auto lapse = lapse_of(saved, files);
      if (lapse && !lapse_of(*certificate, files)) throw net::TlsError(*lapse);
      log_loaded(saved, files);
      certificate = std::make_shared<const net::Certificate>(std::move(saved));
      watched.next_warning = now;
    }
    error.clear();
    watched.next_try = core::Instant::max();
  } catch (const net::TlsError& refusal) {
    if (std::exchange(error, refusal.what()) != refusal.what()) {
      log::warn("the old certificate stays in force: {}", error);
    }
    watched.next_try = now + kRetryPeriod;
  }
  publish();
}

void Certificates::publish() {
  std::vector<Served> all;
  all.reserve(watched_.size());
  for (const Watched& watched : watched_) all.push_back(watched.served);
  const os::Lock lock(mutex_);
  published_.swap(all);
}

std::shared_ptr<const net::Certificate> Certificates::find(const net::TlsOptions& files) const {
  const os::Lock lock(mutex_);
  const auto found = std::ranges::find(published_, files, &Served::files);
  return found == published_.end() ? nullptr : found->certificate;
}

std::vector<CertificateStatus> Certificates::status() const {
  std::vector<CertificateStatus> all;
  const os::Lock lock(mutex_);
  for (const auto& [files, certificate, error] : published_) {
    std::string file = core::to_utf8(files.certificate);
    // Two listeners may name one file in different words, and a metric's labels must be unique.
    if (std::ranges::count(all, file, &CertificateStatus::file) > 0) continue;
    all.push_back({std::move(file), certificate->subject,
                   core::utc_text(certificate->valid_until.time),
                   certificate->valid_until.time - this_second(), error});
  }
  return all;
}

std::vector<std::string> certificate_problems(const Certificates::Listeners& listeners) {
  std::vector<std::string> problems;
  for (std::size_t i = 0; i < listeners.size(); ++i) {
    const std::optional<net::TlsOptions>& files = listeners[i].tls;
    if (!files) continue;
    try {
      if (auto lapse = lapse_of(net::Certificate::load(*files), *files))
        throw net::TlsError(*lapse);
    } catch (const net::TlsError& error) {
      problems.push_back(fmt::format("listeners[{}].tls: {}", i, error.what()));
    }
  }
  return problems;
}

}  // namespace tidepool::service
