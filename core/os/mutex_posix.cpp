#include "core/os/mutex.h"

#include <pthread.h>

#include <new>

namespace tidepool::os {

Mutex::Mutex() {
  static_assert(sizeof native_ >= sizeof(pthread_mutex_t));
  // Critical sections here are far shorter than a sleep and a wake, so spin a little first.
  new (native_) pthread_mutex_t PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}

void Mutex::lock() { pthread_mutex_lock(reinterpret_cast<pthread_mutex_t*>(native_)); }

void Mutex::unlock() { pthread_mutex_unlock(reinterpret_cast<pthread_mutex_t*>(native_)); }

}  // namespace tidepool::os
