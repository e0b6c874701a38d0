#pragma once

// The object behind a `cl_sampler`.

#include "api/icd/context.hpp"
#include "core/image.hpp"

namespace clsim::icd {

struct SamplerObject : TypedObject<SamplerObject, cl_sampler> {
  static constexpr ObjectKind kKind{"sampler", CLSIM_CODE(INVALID_SAMPLER), "clReleaseSampler"};

  void answerQuery(const Query& query) const;

  std::shared_ptr<Context> context;
  Sampler value;
  std::vector<cl_sampler_properties> properties;
};

} // namespace clsim::icd
