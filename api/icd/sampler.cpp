#include "api/icd/sampler.hpp"

#include "api/icd/entry.hpp"

namespace clsim::icd {
namespace {

// The API and OpenCL C list the addressing modes in the same order, but OpenCL C numbers them in steps of 2.
constexpr Addressing toAddressing(cl_addressing_mode mode) {
  return static_cast<Addressing>(2 * (mode - CL_ADDRESS_NONE));
}
static_assert(toAddressing(CL_ADDRESS_CLAMP) == Addressing::Clamp);
static_assert(toAddressing(CL_ADDRESS_MIRRORED_REPEAT) == Addressing::MirroredRepeat);

cl_sampler createSampler(cl_context context, cl_bool normalized, cl_addressing_mode addressing,
                         cl_filter_mode filter) {
  const auto sampler = std::make_shared<SamplerObject>();
  sampler->context = Context::fromHandle(context).getSharedPtr();
  if (addressing < CL_ADDRESS_NONE || addressing > CL_ADDRESS_MIRRORED_REPEAT)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "{:#x} is not an addressing mode", addressing);
  if (filter != CL_FILTER_NEAREST && filter != CL_FILTER_LINEAR)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "{:#x} is not a filter mode", filter);
  sampler->value = {normalized != CL_FALSE, toAddressing(addressing), filter == CL_FILTER_LINEAR};
  return sampler->retainForHost();
}

cl_sampler createSamplerWithProperties(cl_context context, const cl_sampler_properties* list) {
  std::vector<cl_sampler_properties> properties = copyProperties(list);
  std::map<cl_sampler_properties, cl_uint> values{{CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE},
                                                  {CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP},
                                                  {CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST}};
  for (std::size_t i = 0; i + 1 < properties.size(); i += 2) {
    if (!values.contains(properties[i]))
      throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "{:#x} is not a property that this device's samplers have",
                        properties[i]);
    values[properties[i]] = static_cast<cl_uint>(properties[i + 1]);
  }
  cl_sampler sampler = createSampler(context, values[CL_SAMPLER_NORMALIZED_COORDS],
                                     values[CL_SAMPLER_ADDRESSING_MODE], values[CL_SAMPLER_FILTER_MODE]);
  SamplerObject::fromHandle(sampler).properties = std::move(properties);
  return sampler;
}

} // namespace

void SamplerObject::answerQuery(const Query& query) const {
  switch (query.getName()) {
  case CL_SAMPLER_REFERENCE_COUNT:
    return query.writeValue<cl_uint>(getHostReferenceCount());
  case CL_SAMPLER_CONTEXT:
    return query.writeValue<cl_context>(context->getHandle());
  case CL_SAMPLER_NORMALIZED_COORDS:
    return query.writeValue<cl_bool>(value.normalized ? CL_TRUE : CL_FALSE);
  case CL_SAMPLER_ADDRESSING_MODE:
    return query.writeValue<cl_addressing_mode>(CL_ADDRESS_NONE + static_cast<cl_uint>(value.addressing) / 2);
  case CL_SAMPLER_FILTER_MODE:
    return query.writeValue<cl_filter_mode>(value.linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST);
  case CL_SAMPLER_PROPERTIES:
    return query.writeList(properties);
  default:
    query.rejectUnknownName();
  }
}

void addSamplerEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clCreateSampler, createSampler);
  CLSIM_ENTRY(clCreateSamplerWithProperties, createSamplerWithProperties);
  CLSIM_ENTRY(clRetainSampler, SamplerObject::retainHandle);
  CLSIM_ENTRY(clReleaseSampler, SamplerObject::releaseHandle);
  CLSIM_ENTRY(clGetSamplerInfo, getInfo<SamplerObject>);
}

} // namespace clsim::icd
