// Slices and pads whose bounds are operands, as a program with symbolic dimensions has them.
func.func @main(%x: tensor<?x4xf32>) -> tensor<?x?xf32> {
  %zeros = stablehlo.constant dense<0> : tensor<2xi32>
  %ones = stablehlo.constant dense<1> : tensor<2xi32>
  %ends = stablehlo.constant dense<[6, 3]> : tensor<2xi32>
  %fill = stablehlo.constant dense<0.5> : tensor<f32>
  %0 = stablehlo.real_dynamic_slice %x, %zeros, %ends, %ones : (tensor<?x4xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x3xf32>
  %1 = stablehlo.dynamic_pad %0, %fill, %ones, %zeros, %ones : (tensor<?x3xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}
