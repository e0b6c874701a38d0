#pragma once

#include "features/html/finding_highlighter.hpp"
#include "features/html/local_memory_tracker.hpp"
#include "features/html/run_view.hpp"
#include "runtime/observer.hpp"

#include <deque>
#include <unordered_map>

namespace clsim {

/// Observes a rerun of a launch, and records as much as one run view can display.
class RunViewTracer final : public Observer {
public:
  /// `launch` is the copy that will run. It and `input` must outlive this object.
  RunViewTracer(const Launch& launch, const RunViewInput& input);

  /// Returns the checks that must be enabled for the rerun.
  [[nodiscard]] CheckSet getRequiredChecks() const;

  void onGroupStarted(GroupId group, std::uint32_t slot) override;
  void onGroupEnded(GroupId group) override;
  void onItemEnded(ItemId item) override;
  void onValueTransfer(const Access& access, bool writes, std::span<const Value> lanes) override;
  void onAccess(const Access& access) override;
  void onFence(ItemId item, const Site& site, unsigned flags, MemoryOrder order, MemoryScope scope) override;
  void onArrival(ItemId item, const Site& site) override;
  void onRelease(GroupId group, std::span<const std::uint32_t> items, const Site& site,
                 unsigned flags) override;
  void onSpin(ItemId item, const Site& latch, bool sleeps) override;
  void onPrintf(ItemId item, const Site& site) override;
  void onViolation(ItemId item, const Site& site, FindingKind kind) override;
  /// Must be called after the run.
  void finish();

  [[nodiscard]] const KernelModel& getModel() const { return model_; }
  [[nodiscard]] const Timeline& getTimeline() const { return timeline_; }
  [[nodiscard]] const std::deque<MemoryMap>& getMaps() const { return maps_; }
  /// Returns one highlighter per finding.
  [[nodiscard]] const std::vector<FindingHighlighter>& getHighlighters() const { return highlighters_; }
  [[nodiscard]] const ObjectLayout& getLayout(ObjectId object) const { return layouts_[object]; }
  /// Returns the final contents of `element`.
  [[nodiscard]] TracedBytes getContents(const MemoryMap& map, std::uint64_t element) const;

private:
  /// Indexed by FenceSpace.
  using Epochs = std::array<std::uint64_t, kFenceSpaceCount>;

  [[nodiscard]] const Allocation* findAllocation(ObjectId object) const;
  /// Returns the first object with the same allocation as `object`, which is the id that accesses carry.
  [[nodiscard]] ObjectId getCanonicalObject(ObjectId object) const;
  [[nodiscard]] ElementFocus findFocus(const Finding& finding) const;
  void selectMaps();
  void mapObject(ObjectId object);
  /// Returns the elements of `map` that a finding names, or at which the device's values first differ.
  [[nodiscard]] std::vector<std::uint64_t> getWindowCenters(const MemoryMap& map) const;

  /// Returns whether a finding of `kind` has locations on the lines of both sites.
  [[nodiscard]] bool isReported(FindingKind kind, const Site& first, const Site& other) const;
  void updateCells(MemoryMap& map);
  void addEvent(TraceEvent event);
  void addSimpleEvent(TraceEvent::Kind kind, ItemId item, const Site* site);

  const Launch& launch_;
  const RunViewInput& input_;
  const KernelModel& model_;
  std::vector<ObjectLayout> layouts_; ///< Indexed by ObjectId.
  Timeline timeline_;
  LocalMemoryTracker localMemory_;
  std::vector<FindingHighlighter> highlighters_;
  std::deque<MemoryMap> maps_;
  std::vector<std::vector<MemoryMap*>> mapsByObject_;
  std::unordered_map<GroupId, Epochs> epochs_;
  std::uint64_t time_ = 0;

  MemoryCell::RacePredicate isRace_; ///< Empty if no finding is a race.
  bool usesRaceDetector_ = false;    ///< Whether anything other than barriers can order the work-items.

  // The state of the access in progress.
  TraceEvent access_;
  bool detectorReportedRace_ = false;
  std::vector<ObservedEvent::CellAccess> cellAccesses_;
};

} // namespace clsim
