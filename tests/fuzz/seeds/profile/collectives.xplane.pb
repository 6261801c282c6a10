
	/host:CPU
ö/device:TPU:0XLA Modules€€»ºÖ­ğ(XLA Ops€€»ºÖ­ğ"€Â×/"€ï¹4€­â'Async XLA Ops€€»ºÖ­ğ"€Â×/€ÚÄ	"pnN%a = (bf16[512,512]{1,0}, f32[8]) all-reduce(%x), replica_groups={{0,2},{1,3}}*8***2

"zvT%b = (s8[64,64], s8[128,64]) all-gather-start(%x), replica_groups=[2,2]<=[2,2]T(1,0)*8***2

"MI'%done = bf16[8] all-gather-done(%start)*8***2

*hlo_category*	flops*bytes_accessed*memory_access_breakdown*device_type_string*
all-reduce*
all-gather*
all-gather2
*TPU v4