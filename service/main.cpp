#include "tidepool/service.h"

int main(int argc, char** argv) {
  using tidepool::Builtin;
  tidepool::Service service;
  for (const Builtin verb :
       {Builtin::echo, Builtin::work, Builtin::sleep, Builtin::lock, Builtin::run}) {
    service.keep(verb);
  }
  return service.main(argc, argv);
}
