//===- GPUKernel.cpp - A kernel of many threads ---------------------------===//

#include "GPUKernel.h"
#include "IREE/Limits.h"
#include "tflower/IREE/Dialects.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::tflower;

/// The least that a Vulkan device allows along one dimension.
constexpr int64_t maxWorkgroups = 65535;

static Device describeGPU() {
  Device device{VectorUnit(), gpuArgumentWords};
  device.unit.hasFma = device.narrowsIndices = device.reordersFloats = true;
  return device;
}

GPUKernel::GPUKernel(StringRef name, Value result)
    : Kernel(name, result, describeGPU()) {}

Scalar GPUKernel::getThread() {
  return {*this, layer::ThreadOp::create(*this, getIndexType())};
}

void GPUKernel::synchronize() { createOpaque(*this, "gpu.barrier"); }

Buffer GPUKernel::allocateInWorkgroup(int64_t count, Type elementType) {
  auto type = MemRefType::get(count, elementType, MemRefLayoutAttrInterface(),
                              WorkgroupSpaceAttr::get(getContext()));
  return atTop([&]() -> Buffer {
    return {memref::AllocOp::create(*this, type), elementType, Value()};
  });
}

Scalar GPUKernel::loadIf(Scalar isInside, const Buffer &buffer, Scalar offset,
                         int64_t width, Scalar filler) {
  return buildChoice(
      isInside, [&]() -> Scalars { return {load(buffer, offset, width)}; },
      [&]() -> Scalars {
        return {spread(
            Value(filler) ? filler : Scalar::get(*this, buffer.elementType, 0),
            width)};
      })[0];
}

Scalar GPUKernel::getLane(Scalar vector, int64_t lane) {
  return {*this, createOrFold<vector::ExtractOp>(Value(vector), lane)};
}

Scalar GPUKernel::joinLanes(ArrayRef<Scalar> lanes) {
  Value joined = spread(lanes[0], static_cast<int64_t>(lanes.size()));
  for (auto [lane, value] : llvm::drop_begin(llvm::enumerate(lanes)))
    joined = vector::InsertOp::create(*this, value, joined,
                                      static_cast<int64_t>(lane));
  return {*this, joined};
}

Scalar GPUKernel::foldQuad(Scalar lanes,
                           function_ref<Scalar(Scalar, Scalar)> fold) {
  Scalar total = getLane(lanes, 0);
  for (int64_t lane = 1; lane < quad; ++lane)
    total = fold(total, getLane(lanes, lane));
  return total;
}

void GPUKernel::forEachRun(ArrayRef<Scalar> values, int64_t count,
                           function_ref<void(Scalar, ArrayRef<Scalar>)> body) {
  // Registers have no index, so each turn moves them up.
  buildLoop(0, getIndex(static_cast<int64_t>(values.size()) / count), 1, values,
            [&](Scalar turn, Scalars rest) {
              body(turn, ArrayRef(rest).take_front(count));
              std::copy(rest.begin() + count, rest.end(), rest.begin());
              return rest;
            });
}

DispatchOp
GPUKernel::dispatchWorkgroups(Scalar hostCount,
                              function_ref<void(Scalar)> computeItem) {
  Scalar lines = max(divideRoundingUp(hostCount, maxWorkgroups), 1);
  Scalar item = getWorkgroup(0) * pass(lines);
  item = item + getWorkgroup(1);
  buildIf(isWithin(item, pass(hostCount)), [&] { computeItem(item); });
  return dispatch({(hostCount + lines - 1) / lines, lines});
}

DispatchOp GPUKernel::dispatchThreads(Scalar hostCount,
                                      function_ref<void(Scalar)> computeItem) {
  return dispatchWorkgroups(
      divideRoundingUp(hostCount, workgroupThreads), [&](Scalar workgroup) {
        Scalar first = workgroup * workgroupThreads;
        Scalar item = first + getThread();
        buildIf(isWithin(item, pass(hostCount)), [&] { computeItem(item); });
      });
}

std::pair<Scalar, Scalar> tflower::divide(const Scalar &a, const Operand &b) {
  Scalar divisor = a.like(b);
  if (isOneInteger(Value(divisor)))
    return {a, a.like(0)};
  Scalar quotient = a.apply<arith::DivUIOp>(divisor);
  return {quotient, a - quotient * divisor};
}

int64_t tflower::getQuadWidth(const Group &group, int64_t length) {
  return length > 0 && length % quad == 0 && !group.hasControlFlow() ? quad : 1;
}
