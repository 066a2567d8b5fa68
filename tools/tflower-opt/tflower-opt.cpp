//===- tflower-opt.cpp - Runs TFLower's passes on an MLIR file ------------===//

#include "tflower/Pipelines/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::tflower::registerPassesAndPipelines();
  mlir::DialectRegistry registry;
  mlir::tflower::registerDialects(registry);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "TFLower pass driver\n", registry));
}
