package eval

import (
	"net"

	"github.com/apparentlymart/go-cidr/cidr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// ofNetwork defines a function of a prefix and whole numbers. The engines differ on unusual
// arguments, such as leading zeros, so whatever it does not accept is unknown and no error.
func ofNetwork(numbers int, apply func(network *net.IPNet, numbers []int) (cty.Value, bool)) function.Function {
	return define(func(v []cty.Value) (cty.Value, error) {
		if len(v) == 0 || numbers != anyNumber && len(v) != numbers+1 || v[0].IsNull() || v[0].Type() != cty.String {
			return cty.DynamicVal, nil
		}
		_, network, err := net.ParseCIDR(v[0].AsString())
		if err != nil || len(network.IP) == net.IPv6len && network.IP.To4() != nil {
			return cty.DynamicVal, nil
		}
		whole := make([]int, len(v)-1)
		for i, argument := range v[1:] {
			key, isWhole := toKey(known(argument), true)
			if !isWhole {
				return cty.DynamicVal, nil
			}
			whole[i], _ = key.AsInt()
		}
		if result, ok := apply(network, whole); ok {
			return result, nil
		}
		return cty.DynamicVal, nil
	})
}

const (
	anyNumber  = -1
	maxNewBits = 32 // the most by which every engine extends a prefix
)

var cidrHostFunc = ofNetwork(1, func(network *net.IPNet, n []int) (cty.Value, bool) {
	host, err := cidr.Host(network, n[0])
	return cty.StringVal(host.String()), err == nil
})

var cidrNetmaskFunc = ofNetwork(0, func(network *net.IPNet, _ []int) (cty.Value, bool) {
	return cty.StringVal(net.IP(network.Mask).String()), len(network.IP) == net.IPv4len
})

var cidrSubnetFunc = ofNetwork(2, func(network *net.IPNet, n []int) (cty.Value, bool) {
	subnet, err := cidr.Subnet(network, n[0], n[1])
	return cty.StringVal(subnet.String()), err == nil && n[0] <= maxNewBits
})

var cidrSubnetsFunc = ofNetwork(anyNumber, func(network *net.IPNet, newBits []int) (cty.Value, bool) {
	length, bits := network.Mask.Size()
	var subnets []cty.Value
	var last *net.IPNet
	for _, added := range newBits {
		if added < 1 || added > maxNewBits || length+added > bits || network.IP.IsUnspecified() {
			return cty.NilVal, false
		}
		next, wraps := &net.IPNet{IP: network.IP, Mask: net.CIDRMask(length+added, bits)}, false
		if last != nil {
			next, wraps = cidr.NextSubnet(last, length+added)
		}
		if wraps || !network.Contains(next.IP) {
			return cty.NilVal, false
		}
		subnets, last = append(subnets, cty.StringVal(next.String())), next
	}
	if len(subnets) == 0 {
		return cty.ListValEmpty(cty.String), true
	}
	return cty.ListVal(subnets), true
})
