// tanh(a * b + a) - b, on arrays too large for VMEM.
func.func @main(%a: tensor<8192x8192xf32>, %b: tensor<8192x8192xf32>) -> tensor<8192x8192xf32> {
  %0 = stablehlo.multiply %a, %b : tensor<8192x8192xf32>
  %1 = stablehlo.add %0, %a : tensor<8192x8192xf32>
  %2 = stablehlo.tanh %1 : tensor<8192x8192xf32>
  %3 = stablehlo.subtract %2, %b : tensor<8192x8192xf32>
  return %3 : tensor<8192x8192xf32>
}
