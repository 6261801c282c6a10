// Each op is large enough to be shared among threads. scripts/test-threads runs it.
func.func @main(%x: tensor<512x512xf32>, %rows: tensor<512x1xi32>)
    -> (tensor<512xf32>, tensor<512x512xf32>) {
  %turned = stablehlo.transpose %x, dims = [1, 0] : (tensor<512x512xf32>) -> tensor<512x512xf32>
  %bent = stablehlo.tanh %turned : tensor<512x512xf32>
  %picked = "stablehlo.gather"(%bent, %rows) <{
    dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0],
                                          start_index_map = [0], index_vector_dim = 1>,
    slice_sizes = array<i64: 1, 512>
  }> : (tensor<512x512xf32>, tensor<512x1xi32>) -> tensor<512x512xf32>
  %sorted = "stablehlo.sort"(%picked) <{dimension = 1 : i64}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) : (tensor<512x512xf32>) -> tensor<512x512xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sums = stablehlo.reduce(%sorted init: %zero) applies stablehlo.add across dimensions = [1]
      : (tensor<512x512xf32>, tensor<f32>) -> tensor<512xf32>
  return %sums, %sorted : tensor<512xf32>, tensor<512x512xf32>
}
