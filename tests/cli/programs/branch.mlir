// Each device sums with the others only if its own flag is 1.
sdy.mesh @mesh = <["x"=4]>
func.func @main(%flags: tensor<4xi32>) -> tensor<4xi32> {
  %0 = sdy.manual_computation(%flags) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[<@mesh, [{"x"}]>] manual_axes={"x"} (%own: tensor<1xi32>) {
    %flag = stablehlo.reshape %own : (tensor<1xi32>) -> tensor<i32>
    %1 = "stablehlo.case"(%flag) ({
      stablehlo.return %own : tensor<1xi32>
    }, {
      %sum = "stablehlo.all_reduce"(%own) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> ({
      ^bb0(%a: tensor<i32>, %b: tensor<i32>):
        %c = stablehlo.add %a, %b : tensor<i32>
        stablehlo.return %c : tensor<i32>
      }) : (tensor<1xi32>) -> tensor<1xi32>
      stablehlo.return %sum : tensor<1xi32>
    }) : (tensor<i32>) -> tensor<1xi32>
    sdy.return %1 : tensor<1xi32>
  } : (tensor<4xi32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}
