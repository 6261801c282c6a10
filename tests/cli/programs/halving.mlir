// Halves x, by a product, until it is at most 1.
func.func @main(%x: tensor<1x1xf32>) -> tensor<1x1xf32> {
  %half = stablehlo.constant dense<0.5> : tensor<1x1xf32>
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %0 = stablehlo.while(%y = %x) : tensor<1x1xf32>
  cond {
    %s = stablehlo.reshape %y : (tensor<1x1xf32>) -> tensor<f32>
    %p = stablehlo.compare GT, %s, %one : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %p : tensor<i1>
  } do {
    %z = stablehlo.dot_general %y, %half, contracting_dims = [1] x [0] : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x1xf32>
    stablehlo.return %z : tensor<1x1xf32>
  }
  return %0 : tensor<1x1xf32>
}
