func.func @main(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = stablehlo.uniform_dequantize %x : tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}
