#include "features/search/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace clsim {

void forEachIndex(std::uint64_t count, std::uint32_t threadCount,
                  const std::function<bool(std::uint64_t)>& work) {
  std::atomic<std::uint64_t> nextIndex = 0;
  std::atomic<bool> stop = false;
  std::mutex mutex;
  std::map<std::uint64_t, std::exception_ptr> failures;
  const auto runWorker = [&] {
    for (std::uint64_t index = 0; !stop && (index = nextIndex++) < count;) {
      try {
        if (!work(index))
          stop = true;
      } catch (...) {
        const std::scoped_lock lock(mutex);
        failures.emplace(index, std::current_exception());
        stop = true;
      }
    }
  };
  {
    const std::uint32_t coreCount = std::max(std::thread::hardware_concurrency(), 1U);
    const auto workerCount =
        std::min<std::uint64_t>({count, coreCount, threadCount == 0 ? coreCount : threadCount});
    std::vector<std::jthread> workers;
    while (workers.size() + 1 < workerCount)
      workers.emplace_back(runWorker);
    runWorker();
  }
  if (!failures.empty())
    std::rethrow_exception(failures.begin()->second);
}

} // namespace clsim
