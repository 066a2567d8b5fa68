//===- Dialects.cpp - The dialects of every stage -------------------------===//

#include "tflower/IREE/Dialects.h"
#include "tflower/Dialect/Layer/LayerAttrs.h"
#include "tflower/Dialect/TFL/TFLOps.h"
#include "tflower/Pipelines/Registration.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

void tflower::registerDialects(DialectRegistry &registry) {
  registry.insert<
      affine::AffineDialect, arith::ArithDialect, cf::ControlFlowDialect,
      complex::ComplexDialect, CodegenDialect, ThreadsDialect, FlowDialect,
      func::FuncDialect, HALDialect, index::IndexDialect, IntrinsicsDialect,
      layer::LayerDialect, linalg::LinalgDialect, math::MathDialect,
      memref::MemRefDialect, ml_program::MLProgramDialect, quant::QuantDialect,
      scf::SCFDialect, StreamDialect, tensor::TensorDialect, TFL::TFLDialect,
      tosa::TosaDialect, UtilDialect, vector::VectorDialect>();
  func::registerInlinerExtension(registry);
  tensor::registerInferTypeOpInterfaceExternalModels(registry);
}
