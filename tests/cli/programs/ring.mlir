// A collective matmul: each device multiplies the rows that it holds while it passes them on.
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<8192x2048xbf16>, %w: tensor<2048x16384xbf16>) -> tensor<8192x16384xbf16> {
  %0 = sdy.manual_computation(%x, %w) in_shardings=[<@mesh, [{"x"}, {}]>, <@mesh, [{}, {"x"}]>] out_shardings=[<@mesh, [{}, {"x"}]>] manual_axes={"x"} (%own: tensor<2048x2048xbf16>, %columns: tensor<2048x4096xbf16>) {
    %zero = stablehlo.constant dense<0> : tensor<ui32>
    %one = stablehlo.constant dense<1> : tensor<ui32>
    %devices = stablehlo.constant dense<4> : tensor<ui32>
    %height = stablehlo.constant dense<2048> : tensor<ui32>
    %blank = stablehlo.constant dense<0.0> : tensor<8192x4096xbf16>
    %device = stablehlo.partition_id : tensor<ui32>
    %1:3 = stablehlo.while(%i = %zero, %rows = %own, %y = %blank) : tensor<ui32>, tensor<2048x2048xbf16>, tensor<8192x4096xbf16>
    cond {
      %more = stablehlo.compare LT, %i, %devices, UNSIGNED : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %block = stablehlo.dot %rows, %columns : (tensor<2048x2048xbf16>, tensor<2048x4096xbf16>) -> tensor<2048x4096xbf16>
      %passed = "stablehlo.collective_permute"(%rows) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, source_target_pairs = dense<[[0, 3], [1, 0], [2, 1], [3, 2]]> : tensor<4x2xi64>}> : (tensor<2048x2048xbf16>) -> tensor<2048x2048xbf16>
      %ahead = stablehlo.add %device, %i : tensor<ui32>
      %owner = stablehlo.remainder %ahead, %devices : tensor<ui32>
      %start = stablehlo.multiply %owner, %height : tensor<ui32>
      %filled = stablehlo.dynamic_update_slice %y, %block, %start, %zero : (tensor<8192x4096xbf16>, tensor<2048x4096xbf16>, tensor<ui32>, tensor<ui32>) -> tensor<8192x4096xbf16>
      %next = stablehlo.add %i, %one : tensor<ui32>
      stablehlo.return %next, %passed, %filled : tensor<ui32>, tensor<2048x2048xbf16>, tensor<8192x4096xbf16>
    }
    sdy.return %1#2 : tensor<8192x4096xbf16>
  } : (tensor<8192x2048xbf16>, tensor<2048x16384xbf16>) -> tensor<8192x16384xbf16>
  return %0 : tensor<8192x16384xbf16>
}
