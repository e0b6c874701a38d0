#include "tests/support/seeded_bugs.hpp"

#include "core/random.hpp"

#include <fmt/core.h>

#include <array>

namespace clsim::test {
namespace {

constexpr std::string_view kPrologue = R"(
typedef struct { char tag; int value; } Padded;
typedef struct { int values[140]; } Long;
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

kernel void k(global uint *out, global const uint *in, global uint *fresh, global uint *bins, global uint *table,
              global Padded *pads, global Long *longs, read_only image2d_t picture, write_only image2d_t canvas) {
  local uint tile[64], never[64];
  local Long record, unwritten;
  const int g = get_global_id(1) * get_global_size(0) + get_global_id(0), n = get_global_size(0) * get_global_size(1);
  const int l = get_local_linear_id(), size = get_local_size(0) * get_local_size(1);
  const int group = get_group_id(1) * get_num_groups(0) + get_group_id(0);
  const int2 pixel = (int2)(g % 32, g / 32);
  uint x = in[g];
)";

/// Each step leaves memory in a state in which any other step is correct.
constexpr std::array<std::string_view, 28> kCorrectSteps = {
    "tile[l] = x; SYNC; x += tile[(l + 1) % size]; SYNC;",
    "tile[l] = x; for (int s = 1; s < size; s *= 2) { SYNC; if (l % (2 * s) == 0 && l + s < size) tile[l] += "
    "tile[l + s]; }"
    " SYNC; x ^= tile[0]; SYNC;",
    "for (int i = -3; i <= 3; i++) x += in[clamp(g + i, 0, n - 1)];",
    "for (uint y = x % 64 + 1; y != 1; y = y & 1 ? 3 * y + 1 : y / 2) x++;",
    "uint own[6]; for (int i = 0; i < 6; i++) own[i] = x * i; x += own[x % 6] + own[2];",
    "if (l == 0) tile[0] = 0; SYNC; atomic_add(tile, x); SYNC; x += tile[0]; SYNC;",
    "atomic_add(&bins[x % 4], x);",
    "Padded p; p.tag = l; p.value = x; pads[g] = p; x += pads[g].tag;",
    "for (int i = l; i < 140; i += size) record.values[i] = x; SYNC; if (l == 0) longs[group] = record; "
    "SYNC;",
    "event_t e = async_work_group_copy(tile, in + group, size, 0); wait_group_events(1, &e); x += tile[size "
    "- 1 - l]; SYNC;",
    "x += vload4(0, in + g / 2).z + as_uint(((global const uchar4 *)in)[g].wzyx);",
    "if (g % 50 == 0) printf(\"%u \", x);",
    "x += read_imageui(picture, CLK_ADDRESS_CLAMP_TO_EDGE, pixel + (int2)(1, -1)).y;",
    "write_imageui(canvas, pixel, (uint4)(x));",
    "for (global const uint *p = in + g % 8; p < in + 40; p += 8) x = x * 3 + *p;",
    "x += work_group_scan_inclusive_add(x) + sub_group_reduce_max(x);",
    "uint maybe = never[l]; x += l < size ? 1 : maybe;",
    "fresh[g] = x; barrier(CLK_GLOBAL_MEM_FENCE); x += fresh[g ^ 1]; barrier(CLK_GLOBAL_MEM_FENCE);",
    "out[g] = x; for (int i = 0; i < in[g] % 4; i++) out[g] += i; x = out[g];",
    "x += as_uint(sqrt((float)x) * 0.5f + table[l]);",
    "switch (x % 3) { case 0: x++; break; case 1: ((global uchar *)out)[4 * g + 1] = x; default: x *= 5; }",
    "uint own[5]; for (int i = 0; i < 5; i++) own[i] = x + i; SYNC; own[l % 5]++; SYNC; x += own[x % 5];",
    "if (l == 0) tile[0] = 3; SYNC; while (tile[0] != 0) { x += in[l]; SYNC; if (l == 1) tile[0]--; SYNC; } "
    "SYNC;",
    "float f = x % 9; bool odd = x & 1; for (int i = 0; i < group % 3; i++) for (int j = 0; j <= i; j++) { "
    "SYNC; f = f * 0.5f + odd; } x += f;",
    "uint a = x, b = l; for (int i = 0; i < 3; i++) { SYNC; uint t = a; a = b; b = t; } x = a * 3 + b;",
    "if (group % 2) { barrier(group % 4 == 1 ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE); x++; }",
    "for (uint left = 4; in[g] % 2 + left > 1; left--) x++;",
    "work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device); Padded p = {1, x}; x += ((uchar *)&p)[4 "
    "+ l % 4];",
};

using enum FindingKind;

constexpr std::array<SeededBug, 35> kBugs = {{
    {"None", std::nullopt, ""},
    {"RaceInLocalMemory", DataRace, "tile[l] = x; SYNC; if (BAD) tile[l ^ 1] = g; x += tile[l]; SYNC;"},
    {"RaceBetweenGroups", DataRace, "out[g] = x; if (BAD) out[(g + n / 2) % n] = g;"},
    {"RaceOfOneValue", DataRace, "tile[0] = 7; x += tile[0]; SYNC;"},
    {"RaceWithAnAtomic", DataRace, "atomic_add(bins + 5, 1); if (BAD) x += bins[5];"},
    {"RaceOnAnImage", DataRace,
     "write_imageui(canvas, BAD ? pixel ^ (int2)(1, 0) : pixel, (uint4)(g));"
     " write_imageui(canvas, pixel, (uint4)(x));"},
    {"BarrierInABranch", BarrierDivergence, "if (BAD) SYNC; else SYNC;"},
    {"BarrierInAnotherIteration", BarrierDivergence,
     "for (int i = 0; i < 2; i++) if (i == (BAD ? 1 : 0)) SYNC;"},
    {"BarrierWithOtherFlags", BarrierDivergence,
     "barrier(BAD ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);"},
    {"ReturnBeforeABarrier", BarrierDivergence, "if (BAD) return; SYNC;"},
    {"EndlessWait", Deadlock, "while (BAD && ((volatile global uint *)bins)[6] == 0) {}"},
    {"StuckCounter", Deadlock, "for (int i = BAD ? 0 : 1; i < 4; i *= 2) out[g] = 1;"},
    {"EndlessCount", StepLimit, "for (uint i = 0; BAD && i != 1; i += 2) x += in[i % 8];"},
    {"ReadPastTheEnd", OutOfBounds, "x += in[BAD ? 512 + l : g];"},
    {"WriteBeforeLocalMemory", OutOfBounds, "tile[BAD ? -1 : l] = x; SYNC;"},
    {"WritePastAPrivateArray", OutOfBounds, "uint own[4] = {0}; own[BAD ? 4 : l % 4] = x; x += own[1];"},
    {"PixelOutside", OutOfBounds, "x += read_imageui(picture, pixel + (BAD ? 40 : 0)).x;"},
    {"UnwrittenLocalMemory", Uninitialized, "if (BAD) x += never[l];"},
    {"UnwrittenBuffer", Uninitialized, "if (BAD && fresh[n] > 3) x++;"},
    {"UnwrittenVariable", Uninitialized, "uint y; if (!BAD) y = 1; x += y;"},
    {"UnwrittenPrivateArray", Uninitialized, "uint own[4]; own[l % 2] = 1; x += own[BAD ? 3 : l % 2];"},
    {"UnwrittenStructCopied", Uninitialized, "if (BAD) longs[n + g] = unwritten;"},
    {"UnwrittenTileCopied", Uninitialized,
     "event_t e = async_work_group_copy(fresh + n + 1 + group * size, never, size, 0); wait_group_events(1, "
     "&e);"},
    {"MisalignedVector", Misaligned, "uint2 v = *(global const uint2 *)(in + (BAD ? 1 : 0)); x += v.y;"},
    {"WriteToAReadOnlyBuffer", AccessMode, "if (BAD) table[64 + g] = x;"},
    {"WrongPixelType", AccessMode, "if (BAD) x += read_imagei(picture, pixel).x;"},
    {"CopyNeverAwaited", AsyncCopy, "async_work_group_copy(never, in, 1, 0);"},
    {"CopyTouched", AsyncCopy,
     "event_t e = async_work_group_copy(tile, in, size, 0); if (BAD) x += tile[l]; wait_group_events(1, &e); "
     "SYNC;"},
    {"Overflow", Arithmetic, "x += (BAD ? INT_MAX : 0) + (l + 1);"},
    {"DivisionByZero", Arithmetic, "x /= BAD ? 0 : 3;"},
    {"FalseAssumption", Assumption, "__builtin_assume(!BAD);"},
    {"IndexPastAMember", OutOfBounds, "struct { uint a[2], b; } s = {{1, 2}, 3}; x += s.a[BAD ? 2 : l % 2];"},
    {"PointerAfterItsBlock", UndefinedBehaviour,
     "uint *p = &x; if (BAD) { uint own = 1; p = &own; } x += *p;"},
    {"FloatReadAsInteger", Aliasing, "float f = x; if (BAD) x += *(uint *)&f;"},
    {"WideFactor", Arithmetic, "x += mul24(BAD ? 1 << 24 : 1, 3);"},
}};

} // namespace

void PrintTo(const SeededBug& bug, std::ostream* stream) {
  *stream << bug.name;
}

std::span<const SeededBug> getSeededBugs() {
  return kBugs;
}

GeneratedLaunch generateLaunch(std::uint64_t seed, const SeededBug& bug) {
  Random random(seed * kBugs.size() + (&bug - kBugs.data()));
  const auto pickOne = [&](std::initializer_list<const char*> choices) {
    return choices.begin()[random.drawBelow(choices.size())];
  };
  std::string source =
      fmt::format("#define BAD ({}){}",
                  pickOne({"g == 1", "g == n - 2", "g == n / 2", "g % 7 == 3", "l == 1"}), kPrologue);
  const std::uint64_t stepCount = 1 + random.drawBelow(4);
  const std::uint64_t bugIndex = random.drawBelow(stepCount + 1);
  for (std::uint64_t step = 0; step <= stepCount; ++step)
    source += fmt::format(
        "  {{ {} }}\n", step == bugIndex ? bug.code : kCorrectSteps[random.drawBelow(kCorrectSteps.size())]);
  source += "  out[g] = x;\n}\n";

  const char* range = pickOne({"--global 64 --local 4", "--global 512 --local 64", "--global 120 --local 12",
                               "--global 16,16 --local 4,8", "--global 150 --local 16"});
  // Even seeds use the default device, which allows every type of execution.
  const char* device =
      seed % 2 == 0 ? ""
                    : pickOne({"--schedule reverse", "--schedule random", "--warp 4", "--like nvidia",
                               "--local-init stale --resident-groups 2", "--barriers counting --warp 32"});
  return {
      source, range, fmt::format("{} --max-steps 5000", device),
      fmt::format(
          "{} {} --options -cl-std=CL2.0 --max-steps 5000 --read-only table --arg in=random:512 "
          "--arg out=uninit:512 --arg fresh=uninit:1100 --arg bins=zeros:8 --arg table=range:576 "
          "--arg pads=zeros:512 --arg longs=uninit:{} --arg picture=image:32x16:rgba-unsigned_int8:random "
          "--arg canvas=image:32x16:rgba-unsigned_int16",
          range, device, bug.name == "UnwrittenStructCopied" ? 1024 : 16)};
}

} // namespace clsim::test
