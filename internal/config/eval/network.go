package eval

import (
	"math/big"
	"net/netip"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// ofNetwork defines a function of a prefix and whole numbers. The engines differ on unusual
// arguments, such as leading zeros, so whatever it does not accept is unknown and no error.
func ofNetwork(numbers int, apply func(network netip.Prefix, numbers []int) (cty.Value, bool)) function.Function {
	return define(func(v []cty.Value) (cty.Value, error) {
		if len(v) == 0 || numbers != anyNumber && len(v) != numbers+1 || v[0].IsNull() || v[0].Type() != cty.String {
			return cty.DynamicVal, nil
		}
		network, err := netip.ParsePrefix(v[0].AsString())
		if err != nil || network.Addr().Is4In6() {
			return cty.DynamicVal, nil
		}
		whole := make([]int, len(v)-1)
		for i, argument := range v[1:] {
			number, isWhole := toIndex(Constant(argument))
			if !isWhole {
				return cty.DynamicVal, nil
			}
			whole[i] = number
		}
		if result, ok := apply(network.Masked(), whole); ok {
			return result, nil
		}
		return cty.DynamicVal, nil
	})
}

const (
	anyNumber  = -1
	maxNewBits = 32 // the most by which every engine extends a prefix
)

// subnet returns the n-th of the networks into which more bits divide one.
func subnet(network netip.Prefix, newBits int, n *big.Int) (netip.Prefix, bool) {
	bits := network.Bits() + newBits
	if bits > network.Addr().BitLen() || n.BitLen() > newBits {
		return netip.Prefix{}, false
	}
	bytes := network.Addr().AsSlice()
	offset := new(big.Int).Lsh(n, uint(network.Addr().BitLen()-bits))
	start, _ := netip.AddrFromSlice(offset.Add(offset, new(big.Int).SetBytes(bytes)).FillBytes(bytes))
	return netip.PrefixFrom(start, bits), !start.Is4In6()
}

var cidrHostFunc = ofNetwork(1, func(network netip.Prefix, n []int) (cty.Value, bool) {
	host, ok := subnet(network, network.Addr().BitLen()-network.Bits(), big.NewInt(int64(n[0])))
	return cty.StringVal(host.Addr().String()), ok
})

var cidrNetmaskFunc = ofNetwork(0, func(network netip.Prefix, _ []int) (cty.Value, bool) {
	mask, _ := netip.AddrFrom4([4]byte{255, 255, 255, 255}).Prefix(network.Bits())
	return cty.StringVal(mask.Addr().String()), network.Addr().Is4()
})

var cidrSubnetFunc = ofNetwork(2, func(network netip.Prefix, n []int) (cty.Value, bool) {
	part, ok := subnet(network, n[0], big.NewInt(int64(n[1])))
	return cty.StringVal(part.String()), ok && n[0] <= maxNewBits
})

var cidrSubnetsFunc = ofNetwork(anyNumber, func(network netip.Prefix, newBits []int) (cty.Value, bool) {
	var subnets []cty.Value
	var used int64 // in networks of the smallest size
	for _, added := range newBits {
		if added < 1 || added > maxNewBits || network.Addr().IsUnspecified() {
			return cty.NilVal, false
		}
		size := int64(1) << (maxNewBits - added)
		n := (used + size - 1) / size
		next, ok := subnet(network, added, big.NewInt(n))
		if !ok {
			return cty.NilVal, false
		}
		subnets, used = append(subnets, cty.StringVal(next.String())), (n+1)*size
	}
	if len(subnets) == 0 {
		return cty.ListValEmpty(cty.String), true
	}
	return cty.ListVal(subnets), true
})
