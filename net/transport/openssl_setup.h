#pragma once

namespace tidepool::net {

// From then on OpenSSL reads no configuration and loads no module, whoever built it. On Windows,
// any user may be able to create the folders where it would look. Call it before any other use.
void keep_openssl_from_loading_files();

}  // namespace tidepool::net
